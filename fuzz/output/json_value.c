#include "fuzz/output/json_value.h"

#include "base/alloc.h"
#include "base/text.h"

#include <inttypes.h>

json_t *uwf_json_text(const char *text)
{
	if (!text)
		return json_null();
	json_t *string = json_string(text);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes escaped = {0};
	return string ? string : json_string(uwf_text_escape(text, &escaped));
}

json_t *uwf_json_addr(uint64_t addr)
{
	return json_sprintf("0x%" PRIx64, addr);
}
