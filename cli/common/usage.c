#include "cli/verb.h"

struct uwf_error *uwf_usage_error(const struct uwf_verb *verb, const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&text, format, args));
	return uwf_error_hint(uwf_error_create("%s: %s", verb->name, uwf_bytes_text(&text)),
			      "For example: unwindfuzz %s. 'unwindfuzz %s --help' has more.",
			      verb->example, verb->name);
}
