#include "report/describe/cause.h"

#include "corpus/elf/demangle.h"

#include <inttypes.h>

json_t *uwf_describe_cause_json(const struct uwf_cause *cause)
{
	if (!cause->id)
		return json_null();
	struct uwf_range range = cause->range;
	UWF_AUTO(uwf_freep)
	char *symbol = cause->symbol ? uwf_symbol_readable(cause->symbol) : NULL;
	return json_pack("{so ss so so so so so so}", "id", uwf_json_text(cause->id), "blame",
			 uwf_blame_name(cause->blame), "module", uwf_json_text(cause->module),
			 "symbol", uwf_json_text(symbol), "start",
			 range.size ? uwf_json_addr(range.start) : json_null(), "end",
			 range.size ? uwf_json_addr(uwf_range_end(range)) : json_null(), "source",
			 uwf_json_text(cause->source), "text", uwf_json_text(cause->text));
}

char *uwf_describe_cause_place(const struct uwf_cause *cause)
{
	if (!cause->module)
		return NULL;
	struct uwf_bytes text = {0};
	UWF_AUTO(uwf_freep)
	char *symbol = cause->symbol ? uwf_symbol_readable(cause->symbol) : NULL;
	uwf_bytes_printf(&text, "%s%s%s", symbol ? symbol : "", symbol ? ", " : "", cause->module);
	if (cause->range.size)
		uwf_bytes_printf(&text, "+0x%" PRIx64, cause->range.start);
	if (cause->range.size && uwf_cause_is_in_program(cause))
		uwf_bytes_printf(&text, " up to 0x%" PRIx64, uwf_range_end(cause->range));
	if (cause->source)
		uwf_bytes_printf(&text, ", %s", cause->source);
	return uwf_bytes_text(&text);
}
