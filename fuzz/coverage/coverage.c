#include "fuzz/coverage/coverage.h"

#include "core/arch/arch_x86_64.h"
#include "fuzz/coverage/breakpoints.h"
#include "fuzz/coverage/listing.h"
#include "fuzz/coverage/loaded.h"
#include "process/proc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct uwf_coverage {
	const struct uwf_campaign_options *options;
	struct uwf_runner *runner;
	struct uwf_supervisor *fuzzer;
	struct uwf_block_breakpoints breakpoints;
	/** The fuzzer, if it runs the target itself. `layout` is then that process's. */
	struct uwf_covered_process process;
	struct uwf_layout *layout;
	uint64_t entry_addr;
	/** Each job appends a line of JSON to this file. The parent owns it. */
	int jobs_fd;
	bool is_job, has_given_up;
};

static void forget_fuzzer(struct uwf_coverage *coverage)
{
	uwf_fd_close(&coverage->process.memory_fd);
	uwf_layout_unref(UWF_TAKE(coverage->layout));
}

void uwf_coverage_destroy(struct uwf_coverage *coverage)
{
	if (!coverage)
		return;
	uwf_runner_set_breakpoints(coverage->runner, NULL);
	forget_fuzzer(coverage);
	if (!coverage->is_job)
		uwf_fd_close(&coverage->jobs_fd);
	uwf_block_breakpoints_deinit(&coverage->breakpoints);
	free(coverage);
}

UWF_DEFINE_AUTO(struct uwf_coverage, uwf_coverage_destroy)

struct uwf_error *uwf_coverage_create(const struct uwf_campaign_options *options,
				      struct uwf_runner *runner, struct uwf_supervisor *fuzzer,
				      const struct uwf_coverage *parent,
				      struct uwf_coverage **coverage_out)
{
	*coverage_out = NULL;
	if (!options->reached || options->hosts || uwf_arch_host() != &uwf_arch_x86_64)
		return NULL;
	UWF_AUTO(uwf_coverage_destroyp)
	struct uwf_coverage *coverage = uwf_alloc(1, sizeof(*coverage));
	*coverage = (struct uwf_coverage){
		options,
		runner,
		fuzzer,
		.process.memory_fd = -1,
		.jobs_fd = parent ? parent->jobs_fd : memfd_create("uwf-reached", MFD_CLOEXEC),
		.is_job = parent,
	};
	if (coverage->jobs_fd < 0 || fcntl(coverage->jobs_fd, F_SETFL, O_APPEND) != 0)
		return uwf_error_from_errno("cannot make a file for the jobs' coverage");
	// A program's handler shares its modules with the code that it interrupts, and reads.
	bool is_in_place = uwf_target_runs_recorded_code(uwf_runner_spec(runner)->name);
	struct uwf_shared_state *shared = uwf_shared_state_of(fuzzer->control);
	UWF_TRY(uwf_block_breakpoints_init(&coverage->breakpoints, shared, !is_in_place));
	if (is_in_place)
		uwf_runner_set_breakpoints(runner, &coverage->breakpoints.base);
	shared->has_breakpoints = true;
	*coverage_out = UWF_TAKE(coverage);
	return NULL;
}

static void give_up(struct uwf_coverage *coverage, const char *reason)
{
	if (!coverage->has_given_up)
		coverage->options->observer->notice("going on without coverage, since %s", reason);
	coverage->has_given_up = coverage->breakpoints.is_suspended = true;
	coverage->breakpoints.shared->has_breakpoints = false;
}

static void start(struct uwf_coverage *coverage, struct uwf_shared_coverage *shared_coverage)
{
	pid_t pid = coverage->fuzzer->worker.pid;
	forget_fuzzer(coverage);
	coverage->layout = uwf_loaded_target_layout(pid, coverage->runner);
	coverage->process =
		(struct uwf_covered_process){uwf_proc_open(pid, "mem", O_RDWR), coverage->layout,
					     .breakpoint = uwf_arch_host()->breakpoint};
	coverage->entry_addr = shared_coverage->entry_addr;
	coverage->breakpoints.is_suspended = true;
	if (coverage->process.memory_fd < 0)
		give_up(coverage, "the fuzzer's /proc/PID/mem cannot be opened");
	memset(shared_coverage->code, 0, sizeof(shared_coverage->code));
	for (size_t i = 0; i < coverage->layout->mapping_count; i++) {
		shared_coverage->code[i] = coverage->layout->mappings[i].range;
		uwf_blocks_locate(&coverage->breakpoints.blocks, coverage->layout,
				  shared_coverage->code[i].start);
	}
}

static void serve(struct uwf_coverage *coverage, struct uwf_shared_coverage *shared_coverage)
{
	struct uwf_block_breakpoints *breakpoints = &coverage->breakpoints;
	struct uwf_breakpoints *base = &breakpoints->base;
	struct uwf_regs regs = shared_coverage->regs;
	uint32_t request = shared_coverage->request;
	shared_coverage->hit = UWF_HIT_NONE;
	if (request == UWF_BREAKPOINTS_START)
		start(coverage, shared_coverage);
	if (request == UWF_BREAKPOINTS_START || request == UWF_BREAKPOINTS_REPLANT)
		uwf_block_breakpoints_replant(breakpoints);
	if (request == UWF_BREAKPOINTS_SUSPEND || request == UWF_BREAKPOINTS_RESUME)
		breakpoints->is_suspended =
			request == UWF_BREAKPOINTS_SUSPEND || coverage->has_given_up;
	if (request == UWF_BREAKPOINTS_GIVE_UP)
		give_up(coverage,
			"breakpoints change what the target does: it may read its own code");
	// A copy catches up before its next run.
	if (!coverage->layout)
		return;
	if (request == UWF_BREAKPOINTS_HIT)
		shared_coverage->hit = base->hit(base, &coverage->process, &regs);
	else if (request == UWF_BREAKPOINTS_FOLLOW)
		base->follow(base, &coverage->process, &regs);
	else
		base->plant(base, &coverage->process, coverage->entry_addr);
}

bool uwf_coverage_take_event(struct uwf_coverage *coverage, const struct uwf_worker_event *event)
{
	if (!coverage)
		return false;
	int status = coverage->fuzzer->worker.status;
	if (event->kind == UWF_WORKER_DIED && coverage->layout && coverage->layout->mapping_count &&
	    WIFSIGNALED(status) && WTERMSIG(status) == SIGTRAP)
		give_up(coverage, "the target blocks SIGTRAP, or has reset its handler");
	if (event->kind != UWF_WORKER_MESSAGE || event->message.type != UWF_MESSAGE_BREAKPOINT)
		return false;
	serve(coverage, uwf_shared_coverage_of(coverage->breakpoints.shared));
	uwf_supervisor_send(coverage->fuzzer, (struct uwf_message){.type = UWF_MESSAGE_CONTINUE});
	return true;
}

static void hand_over(struct uwf_coverage *coverage)
{
	UWF_AUTO(uwf_reached_deinit) struct uwf_reached reached = {0};
	uwf_blocks_list(&coverage->breakpoints.blocks, &reached);
	json_auto_t *list = uwf_reached_json(&reached);
	UWF_AUTO(uwf_freep) char *text = json_dumps(list, JSON_COMPACT);
	UWF_FORMAT(line, "%s\n", text);
	uwf_fd_write(coverage->jobs_fd, line, strlen(line));
}

static void take_over(const struct uwf_coverage *coverage)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes lines = {0};
	off_t size = lseek(coverage->jobs_fd, 0, SEEK_END);
	if (size <= 0 || !uwf_fd_read_at(coverage->jobs_fd, uwf_bytes_extend(&lines, (size_t)size),
					 (size_t)size, 0))
		return;
	for (char *rest = uwf_bytes_text(&lines); rest;) {
		json_auto_t *list = json_loads(strsep(&rest, "\n"), 0, NULL);
		uwf_reached_add_json(coverage->options->reached, list);
	}
}

void uwf_coverage_finish(struct uwf_coverage *coverage)
{
	if (!coverage)
		return;
	// A list that stops where the breakpoints did would call blocks unreached that have run.
	if (!coverage->has_given_up)
		hand_over(coverage);
	coverage->breakpoints.is_suspended = true;
	if (!coverage->is_job)
		take_over(coverage);
}
