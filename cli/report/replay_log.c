#include "cli/report/replay_log.h"

#include "cli/report/command.h"

void uwf_replay_log_add(struct uwf_report *report, const struct uwf_cli *cli,
			const struct uwf_replayed *replayed, size_t index,
			const struct uwf_target_spec *spec)
{
	const struct uwf_target_info *target = replayed->targets[index];
	UWF_AUTO(uwf_freep)
	char *command = uwf_report_command(replayed->kase, replayed->path, cli->corpus_path, spec);
	uwf_report_add_run(
		report, &(struct uwf_report_input){replayed->kase, replayed->results[index],
						   target->name, target->build_id, replayed->path,
						   command, replayed->known_reasons[index]});
}
