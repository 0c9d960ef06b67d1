#include "fuzz/harness/runtime/rerun.h"

#include "base/file.h"
#include "fuzz/input.h"
#include "process/child.h"
#include "replay/worker/channel.h"
#include "replay/worker/run.h"
#include "verdict/confirm.h"
#include "verdict/judge.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

// Each process has a new address space, which may be in the way of the case.
enum { ATTEMPTS_MAX = 8 };

struct rerun {
	const struct uwf_harness_files *files;
	struct uwf_input input;
};

void uwf_rerun_serve(const struct uwf_harness_files *files)
{
	struct uwf_control *control = uwf_run_open(2);
	struct uwf_mailbox *box = &control->mailbox;
	struct uwf_loaded_batch batch = {0};
	uwf_run_load(files->target_path);
	if (uwf_loaded_batch_update(&batch, control->batch_version, control->batch_size))
		_exit(2);
	size_t index =
		uwf_id_search_key(batch.cases, batch.count, sizeof(*batch.cases), box->base_key);
	unsigned filler_index = uwf_channel_receive().first;
	const struct uwf_result *result =
		index < batch.count
			? uwf_run(&batch.cases[index], &box->edits, UWF_MODE_PATIENT, filler_index)
			: NULL;
	if (result)
		uwf_control_put_result(control, result);
	box->status = UWF_REQUEST_DONE;
	_exit(0);
}

/** Appends the result, if it could run the case. Returns false if the process did not start. */
static bool attempt(const struct rerun *rerun, unsigned filler_index, struct uwf_results *results)
{
	const struct uwf_harness_files *files = rerun->files;
	int fds[UWF_WORKER_FD_COUNT];
	UWF_AUTO(uwf_fd_close) int socket_fd = -1;
	struct uwf_control *control = uwf_harness_files_connect(files, fds, &socket_fd);
	control->mailbox.base_key = rerun->input.base_key;
	control->mailbox.edits = rerun->input.edits;
	control->mailbox.status = UWF_REQUEST_FAILED;
	send(socket_fd, &(struct uwf_message){.first = filler_index}, sizeof(struct uwf_message),
	     0);
	UWF_AUTO(uwf_child_deinit) struct uwf_child child = UWF_CHILD_INIT;
	struct uwf_error *err = uwf_child_start(
		&child, (const char *[]){files->program_path, UWF_RERUN_ARGUMENT, NULL}, fds,
		UWF_COUNT(fds));
	if (err)
		uwf_harness_fail("%s", err->message);
	struct uwf_watchdog watchdog = {0};
	bool responds = true;
	while (responds && !uwf_child_wait(&child, UWF_WATCHDOG_TICK_MS))
		responds = uwf_harness_watch(control, &watchdog, child.pid);

	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(child.status);
	bool has_finished = control->mailbox.status == UWF_REQUEST_DONE,
	     has_entered = control->has_entered;
	if (has_finished || !has_entered)
		uwf_control_take_results(control, 1, results);
	else if (responds)
		*UWF_APPEND(results->items, results->count) =
			uwf_judge_ending(UWF_RUN_DIED, "a fresh process %s", end);
	else
		*UWF_APPEND(results->items, results->count) = uwf_judge_ending(
			UWF_RUN_OVER_TIME,
			"a fresh process did not return, and could not be interrupted");
	munmap(control, sizeof(*control));
	for (size_t i = 0; i < UWF_COUNT(fds); i++)
		close(fds[i]);
	return has_finished || has_entered;
}

static struct uwf_error *run_fresh(void *rerun, unsigned filler_index,
				   struct uwf_result *result_out)
{
	UWF_AUTO(uwf_results_deinit) struct uwf_results results = {0};
	bool has_started = false;
	for (unsigned i = 0; i < ATTEMPTS_MAX && !results.count; i++)
		has_started = attempt(rerun, filler_index, &results);
	if (!has_started)
		uwf_harness_fail("a fresh process of the harness does not start, so no failure can "
				 "be confirmed");
	*result_out = results.count
			      ? uwf_result_take(results.items)
			      : uwf_judge_ending(UWF_RUN_UNTESTABLE, "the case cannot be mapped");
	return NULL;
}

struct uwf_result uwf_rerun_confirm(const struct uwf_harness_files *files, const uint8_t *input,
				    size_t input_size)
{
	struct rerun rerun = {.files = files};
	struct uwf_result result = {.verdict = UWF_VERDICT_INCOMPLETE};
	if (uwf_input_decode(input, uwf_min(input_size, UWF_INPUT_MAX_SIZE), &rerun.input))
		uwf_error_destroy(uwf_confirm(run_fresh, &rerun, &result));
	return result;
}
