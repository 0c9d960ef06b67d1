#include "verdict/observation.h"

#include "base/random.h"

#include <stdio.h>

void uwf_observation_init(struct uwf_observation *seen)
{
	memset(seen, 0, offsetof(struct uwf_observation, text));
}

void uwf_observation_vdescribe(struct uwf_observation *seen, const char *format, va_list args)
{
	seen->detail = seen->is_brief ? NULL : seen->text.detail;
	if (seen->detail)
		vsnprintf(seen->text.detail, sizeof(seen->text.detail), format, args);
}

void uwf_observation_describe(struct uwf_observation *seen, const char *format, ...)
{
	UWF_WITH_ARGS(format, uwf_observation_vdescribe(seen, format, args));
}

uint64_t uwf_site_key(uint64_t pc, uint64_t depth_size)
{
	// Two callers of one function nearly always differ in how much stack they use.
	return uwf_mix(pc % UWF_PAGE_SIZE, uwf_min(depth_size, 1 << 20) << 12);
}

uint64_t uwf_subject_key(const char *subject)
{
	uint64_t key = 0;
	for (; *subject; subject++)
		key = uwf_mix(key, (uint8_t)*subject);
	return key;
}
