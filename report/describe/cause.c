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

void uwf_describe_cause(const struct uwf_cause *cause, struct uwf_strings *lines)
{
	if (!cause->id)
		return;
	UWF_AUTO(uwf_freep) char *place = uwf_describe_cause_place(cause);
	UWF_STRINGS_PRINTF(lines, "cause %s, blame %s: %s", cause->id, uwf_blame_name(cause->blame),
			   cause->text);
	if (place)
		UWF_STRINGS_PRINTF(lines, "at %s", place);
}

/** In a stripped target, the nearest caller that has a name says more than an offset. */
static char *describe_function(const struct uwf_result *failure)
{
	const struct uwf_cause *cause = &failure->cause;
	bool is_in_program = uwf_cause_is_in_program(cause);
	if (!cause->module)
		return uwf_alloc_string(is_in_program ? " in generated code" : "");
	const struct uwf_site *caller = UWF_FIND(
		site, failure->sites, is_in_program || !cause->range.size ? 0 : failure->site_count,
		*site->symbol && strcmp(site->module, cause->module) == 0);
	if (cause->symbol || caller) {
		UWF_AUTO(uwf_freep)
		char *name = uwf_symbol_readable(cause->symbol ? cause->symbol : caller->symbol);
		return uwf_alloc_format(" %s %s (%s)", cause->symbol ? "in" : "under", name,
					cause->module);
	}
	return is_in_program ? uwf_alloc_format(" in the function at %s+0x%" PRIx64, cause->module,
						cause->function_offset)
			     : uwf_alloc_format(" in %s", cause->module);
}

char *uwf_describe_title(const char *target, const struct uwf_result *failure)
{
	static const char *const phrases[UWF_BLAME_COUNT] = {
		[UWF_BLAME_UNKNOWN] = " fails for an unknown cause",
		[UWF_BLAME_TABLES] = "Wrong unwind tables",
		[UWF_BLAME_NO_TABLES] = "No unwind tables",
		[UWF_BLAME_UNWINDER] = " is at fault",
		[UWF_BLAME_EDIT] = " trusts an edited value",
	};
	const struct uwf_cause *cause = &failure->cause;
	if (!cause->id)
		return uwf_alloc_string(failure->signature);
	UWF_AUTO(uwf_freep) char *function = describe_function(failure);
	return uwf_alloc_format("%s%s%s", uwf_cause_is_in_program(cause) ? "" : target,
				phrases[cause->blame], function);
}
