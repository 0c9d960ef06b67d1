#include "replay/allowed_calls.h"

#include "base/text.h"
#include "replay/input_kind.h"
#include "replay/protocol.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

/** Under any of the spellings that uwf_call_is_listed() takes for one. */
static bool is_in_libc(const char *name)
{
	static const char *const affixes[][2] = {
		{"", ""}, {"__", ""}, {"__", "_chk"}, {"", "64"}, {"__", "64"}};
	void *libc = dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
	bool found = false;
	for (size_t i = 0; libc && i < UWF_COUNT(affixes) && !found; i++) {
		UWF_FORMAT(spelling, "%s%s%s", affixes[i][0], name, affixes[i][1]);
		found = dlsym(libc, spelling);
	}
	if (libc)
		dlclose(libc);
	return found;
}

static struct uwf_error *check_name(const struct uwf_target_spec *spec, const char *name)
{
	uint64_t status;
	if (!*name || strcmp(name, "all") == 0)
		return NULL;
	if (uwf_text_starts(spec->name, UWF_PROGRAM_PREFIX))
		return uwf_number_parse(name, &status) && status <= UINT8_MAX
			       ? NULL
			       : uwf_error_hint(
					 uwf_error_create("--allow: '%s' is not an exit status",
							  name),
					 "For a program, list numbers such as 1,2, or give 'all'.");
	if (strcmp(name, "errno") == 0 || is_in_libc(name))
		return NULL;
	// A recorded program has its own libc, which may be newer, and is watched by local names
	// too.
	if (strcmp(spec->name, UWF_IN_PLACE_TARGET) == 0) {
		spec->observer->notice(
			"warning: --allow: this machine's libc has no function '%s', "
			"so check its spelling",
			name);
		return NULL;
	}
	return uwf_error_hint(
		uwf_error_create("--allow: libc has no function '%s'", name),
		"Spell it as in the finding's signature, after 'unsafe:'. 'errno' and "
		"'all' are accepted too.");
}

struct uwf_error *uwf_allowed_calls_check(const struct uwf_target_spec *spec)
{
	if (!spec->allowed_calls)
		return NULL;
	if (strlen(spec->allowed_calls) >= sizeof(((struct uwf_control *)NULL)->allowed_calls))
		return uwf_error_hint(uwf_error_create("the list of --allow is too long"),
				      "Give 'all', or declare them as the plug-in's habits.");
	UWF_AUTO(uwf_freep) char *copy = uwf_alloc_string(spec->allowed_calls);
	for (char *rest = copy; rest;)
		UWF_TRY(check_name(spec, strsep(&rest, ", ")));
	return NULL;
}
