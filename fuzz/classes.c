#include "fuzz/classes.h"

#include "base/text.h"

#include <string.h>

static const struct named_class {
	const char *name;
	uint8_t class;
} classes[] = {
	{"bad-pc", UWF_CLASS_BAD_PC},
	{"junk-pointer", UWF_CLASS_JUNK_POINTER},
	{"odd-code", UWF_CLASS_ODD_CODE},
	{"cycle", UWF_CLASS_CYCLE},
	{"little-room", UWF_CLASS_LITTLE_ROOM},
	{"signal-frame", UWF_CLASS_SIGRETURN},
	{"lock-held", UWF_CLASS_LOCK_HELD},
	{"module-gone", UWF_CLASS_MODULE_GONE},
	{"reentry", UWF_CLASS_REENTRY},
	{"signed-pointer", UWF_CLASS_SIGNATURE},
	{"link-register", UWF_CLASS_LINK_REGISTER},
	{"arguments", UWF_CLASS_CHAINED},
	{"vectors", UWF_CLASS_VECTORS},
	{"guard-edge", UWF_CLASS_GUARD_EDGE},
};

static struct uwf_error *unknown_error(const char *name)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes names = {0};
	UWF_EACH(item, classes, UWF_COUNT(classes))
		uwf_bytes_printf(&names, "%s%s", names.size ? ", " : "", item->name);
	return uwf_error_hint(uwf_error_create("--mutations: there is no class '%s'", name),
			      "Choose from %s. Put no- before one to turn it off.",
			      uwf_bytes_text(&names));
}

struct uwf_error *uwf_classes_parse(const char *text, uint32_t *off_classes_out)
{
	UWF_AUTO(uwf_freep) char *copy = uwf_alloc_string(text);
	uint32_t on = 0, off = 0;
	for (char *rest = copy; rest;) {
		const char *word = strsep(&rest, ",");
		bool is_off = uwf_text_starts(word, "no-");
		const char *name = is_off ? word + strlen("no-") : word;
		const struct named_class *found =
			UWF_FIND(item, classes, UWF_COUNT(classes), strcmp(item->name, name) == 0);
		if (!found)
			return unknown_error(name);
		*(is_off ? &off : &on) |= UINT32_C(1) << (found->class - 'A');
	}
	*off_classes_out = on ? ~on | off : off;
	return NULL;
}
