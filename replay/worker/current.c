#include "replay/worker/current.h"

#include "replay/worker/channel.h"
#include "replay/worker/sites.h"

enum { BEAT_INTERVAL = 1024 };

struct uwf_current uwf_current;

/** libc's own, since ASan's stand-in complains of the stack that it is called on. */
static void (*jump)(sigjmp_buf buffer, int value) __attribute__((noreturn));

void uwf_current_init(struct uwf_control *control)
{
	uwf_current.control = control;
	jump = uwf_libc_symbol("siglongjmp");
}

void uwf_current_leave(void)
{
	uwf_current.armed = uwf_current.handling = false;
	jump(uwf_current.exit, 1);
}

void uwf_current_abandon(enum uwf_run_ending ending, const char *detail, uint64_t pc, uint64_t sp,
			 bool in_handler)
{
	struct uwf_observation *seen = &uwf_current.seen;
	uwf_current.armed = uwf_current.handling = false;
	seen->ending = ending;
	seen->detail = detail;
	seen->abandoned = true;
	seen->site_key = seen->stack.site_key = uwf_site_key(pc, uwf_current.entry_sp - sp);
	bool needs_sites =
		uwf_current.exact && ending != UWF_RUN_OVER_OUTPUT && ending != UWF_RUN_UNTESTABLE;
	uwf_sites_forget();
	if (needs_sites && in_handler)
		uwf_sites_collect_interrupted();
	else if (needs_sites)
		uwf_sites_collect();
	uwf_current_leave();
}

void uwf_current_time_out(uint64_t pc, uint64_t sp)
{
	const struct uwf_walk *walk = &uwf_current.seen.walk;
	if (walk->is_patient && walk->count >= BEAT_INTERVAL && uwf_walk_is_overlong(walk))
		uwf_current_abandon(UWF_RUN_OVER_OUTPUT,
				    "it reported more frames than the stack can hold", pc, sp,
				    true);
	uwf_current_abandon(UWF_RUN_OVER_TIME, "it did not return in time", pc, sp, true);
}

void uwf_walk_give_up(void)
{
	uwf_current.seen.walk.gave_up = true;
}

bool uwf_frame_report(uint64_t pc, uint64_t sp)
{
	struct uwf_walk *walk = &uwf_current.seen.walk;
	if (!uwf_current.armed)
		return true;
	if (walk->endless)
		UWF_ABANDON_CALLER(UWF_RUN_OVER_OUTPUT, NULL);
	// A walk that is still reporting frames is not hung. One that cannot be true must double in
	// the same time, or a slow one would take minutes to be called endless.
	if (walk->count % BEAT_INTERVAL == BEAT_INTERVAL - 1 &&
	    (!uwf_walk_is_overlong(walk) || !(walk->count & (walk->count + 1))))
		uwf_current.control->beat++;
	return uwf_walk_add(walk, &uwf_current.view, (struct uwf_frame){pc, sp});
}
