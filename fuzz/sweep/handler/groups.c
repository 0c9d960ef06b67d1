#include "fuzz/sweep/handler/groups.h"

#include "base/random.h"
#include "verdict/observation.h"

#include <stdlib.h>

enum {
	CASES_MAX = 4096,
	// Until code has a name, so many bytes of it are taken to belong together.
	UNNAMED_SIZE = 64,
};

static void group_destroy(void *item)
{
	struct uwf_failure_group *group = item;
	for (size_t i = 0; i < UWF_GROUP_CASES_MAX; i++)
		uwf_case_destroy(group->cases[i]);
	free(group);
}

void uwf_failure_groups_deinit(struct uwf_failure_groups *groups)
{
	uwf_jit_deinit(&groups->jit);
	uwf_id_set_clear(&groups->by_key, group_destroy);
	free(groups->items);
}

struct uwf_failure_group *uwf_failure_groups_get(struct uwf_failure_groups *groups,
						 struct uwf_snapshot *snapshot,
						 const struct uwf_process *process, pid_t pid,
						 uint64_t kind, uint64_t function)
{
	uint64_t pc = uwf_snapshot_pc(snapshot);
	uwf_jit_capture(&groups->jit, snapshot, process, pid);
	const struct uwf_symbol *name = uwf_code_names_find(&snapshot->code_names, pc);
	if (!function)
		function = name ? uwf_subject_key(name->name) : pc / UNNAMED_SIZE;
	bool is_new;
	struct uwf_failure_group *group =
		uwf_id_set_get(&groups->by_key, uwf_id_of_number(uwf_mix(kind, function)),
			       sizeof(*group), &is_new);
	if (is_new)
		*UWF_APPEND(groups->items, groups->count) = group;
	return group;
}

bool uwf_failure_groups_reserve(struct uwf_failure_groups *groups, struct uwf_failure_group *group)
{
	bool has_room =
		group->promised_count < UWF_GROUP_CASES_MAX && groups->case_count < CASES_MAX;
	group->promised_count += has_room;
	groups->case_count += has_room;
	return has_room;
}

void uwf_failure_groups_fill(struct uwf_failure_groups *groups, struct uwf_failure_group *group,
			     struct uwf_case *kase)
{
	group->promised_count -= !kase;
	groups->case_count -= !kase;
	size_t index = 0;
	while (index + 1 < UWF_GROUP_CASES_MAX && group->cases[index])
		index++;
	if (kase)
		group->cases[index] = kase;
}

static struct uwf_error *judge_group(struct uwf_failure_groups *groups,
				     const struct uwf_failure_group *group,
				     struct uwf_runner *runner, struct uwf_gathered_causes *causes,
				     struct uwf_sweep_stats *stats)
{
	struct uwf_gathered_cause *cause = NULL;
	uint64_t added_count = 0;
	for (size_t i = 0; i < UWF_GROUP_CASES_MAX && group->cases[i]; i++) {
		struct uwf_case *kase = group->cases[i];
		struct uwf_snapshot *snapshot = kase->snapshot;
		uint64_t pc = uwf_snapshot_pc(snapshot);
		if (!uwf_code_names_find(&snapshot->code_names, pc))
			uwf_jit_capture(&groups->jit, snapshot, NULL,
					(pid_t)kase->origins.items->pid);
		struct uwf_gathered_cause *found = NULL;
		UWF_TRY(uwf_gathered_causes_judge(causes, runner, UWF_RUNNER_HANDLER, kase,
						  &found));
		stats->tested.unconfirmed_count += !found;
		stats->has_unnamed_code |= found &&
					   !uwf_code_names_find(&snapshot->code_names, pc) &&
					   !uwf_layout_find_placement(snapshot->layout, pc);
		added_count += !!found;
		cause = found ? found : cause;
	}
	if (cause)
		uwf_gathered_cause_count(cause, UWF_RUNNER_HANDLER,
					 group->instruction_count - added_count);
	return NULL;
}

struct uwf_error *uwf_failure_groups_judge(struct uwf_failure_groups *groups,
					   struct uwf_runner *runner,
					   struct uwf_gathered_causes *causes,
					   struct uwf_sweep_stats *stats)
{
	for (size_t i = 0; i < groups->count; i++) {
		UWF_TRY(judge_group(groups, groups->items[i], runner, causes, stats));
		groups->jit.observer->progress("failures of the handler", i + 1, groups->count);
	}
	return NULL;
}
