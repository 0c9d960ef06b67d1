#include "capture/emulated/recorder.h"

#include "base/text.h"
#include "capture/emulated/guest.h"
#include "capture/emulated/report.h"
#include "capture/jit/jit.h"
#include "capture/live/snapshot.h"
#include "capture/maps_edit.h"
#include "capture/stacks.h"
#include "core/arch/arch_aarch64.h"
#include "corpus/digest.h"
#include "process/emulator.h"
#include "process/program.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

// The frame with the longest SVE vectors and SME's matrix is under 76 KiB.
enum { FRAME_MAX_SIZE = 80 << 10, MAPS_MAX_SIZE = 64 << 20, CHUNK_SIZE = 4096 };
enum { IDLE_MS = 20, AGENT_PATIENCE_SECONDS = 10 };

struct recorder {
	struct uwf_capture *capture;
	struct uwf_guest guest;
	struct uwf_placer placer;
	struct uwf_jit jit;
	struct uwf_origin origin;
	/** The emulator's mappings, and the program's. The first change when the second do. */
	struct uwf_bytes host_maps;
	struct uwf_stamps stamps;
	struct uwf_layout *layout;
};

static void recorder_deinit(struct recorder *recorder)
{
	uwf_guest_deinit(&recorder->guest);
	uwf_jit_deinit(&recorder->jit);
	uwf_placer_deinit(&recorder->placer);
	uwf_bytes_deinit(&recorder->host_maps);
	uwf_stamps_deinit(&recorder->stamps);
	uwf_layout_unref(recorder->layout);
	free(recorder->origin.name);
}

bool uwf_emulated_is_needed(const struct uwf_record_options *options)
{
	UWF_AUTO(uwf_freep) char *path = options->argv ? uwf_program_find(options->argv[0]) : NULL;
	return path && uwf_emulator_is_for(uwf_program_arch(path));
}

static bool ask_for_maps(int fd, struct uwf_maps *maps)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uint8_t chunk[CHUNK_SIZE];
	ssize_t size = send(fd, "", 1, MSG_NOSIGNAL);
	while (size > 0 && text.size < MAPS_MAX_SIZE &&
	       (size = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		uwf_bytes_put(&text, chunk, (size_t)size);
	uwf_maps_add_text(maps, uwf_bytes_text(&text));
	return !size && maps->count;
}

/** A kernel has the sigreturn trampoline in the vdso. qemu 7 has it alone in a page of no file. */
static void keep_trampoline(struct uwf_layout *layout, const struct uwf_process *process)
{
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		uint8_t page[UWF_PAGE_SIZE];
		if (mapping->flags == (UWF_MAP_READ | UWF_MAP_EXEC) && !*mapping->name &&
		    mapping->range.size == sizeof(page) &&
		    process->read(process->context, mapping->range.start, page, sizeof(page)) ==
			    sizeof(page) &&
		    memcmp(page, UWF_AARCH64_SIGRETURN, UWF_AARCH64_SIGRETURN_SIZE) == 0)
			uwf_memory_add(&layout->memory, mapping->range, page);
	}
	uwf_layout_seal(layout);
}

/** Leaves no layout if the thread has gone. */
static struct uwf_error *refresh_layout(struct recorder *recorder, int fd,
					const struct uwf_agent_report *report,
					const struct uwf_process *process)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *now = uwf_proc_read((pid_t)report->tid, "maps", &text);
	if (now && recorder->layout && strcmp(now, uwf_bytes_text(&recorder->host_maps)) == 0 &&
	    uwf_stamps_hold(&recorder->stamps, process))
		return NULL;
	uwf_layout_unref(UWF_TAKE(recorder->layout));
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	if (!now || !ask_for_maps(fd, &maps))
		return NULL;
	// qemu calls the vdso [heap] when it happens to lie right after the program.
	uwf_maps_rename(&maps, report->vdso_addr, "[vdso]");
	recorder->host_maps.size = 0;
	uwf_bytes_put(&recorder->host_maps, text.data, text.size);
	uwf_stamps_take(&recorder->stamps, process, &maps);
	UWF_TRY(uwf_placer_build(&recorder->placer, process, &maps, &recorder->layout));
	keep_trampoline(recorder->layout, process);
	return NULL;
}

static bool take_frame(const struct uwf_agent_report *report, struct uwf_snapshot *snapshot)
{
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc_resize(NULL, FRAME_MAX_SIZE, 1);
	size_t size =
		uwf_thread_read((pid_t)report->tid, report->frame_addr, bytes, FRAME_MAX_SIZE);
	struct uwf_signal_frame frame;
	if (!snapshot->arch->parse_signal_frame(uwf_reader_over(bytes, size), report->frame_addr,
						&frame))
		return false;
	uwf_snapshot_take_signal_frame(snapshot, &frame);
	uwf_regs_set(&snapshot->regs, snapshot->arch->thread_pointer_reg, report->thread_pointer);
	snapshot->signal = report->signal ? report->signal : SIGPROF;
	snapshot->has_siginfo = report->signal;
	if (report->signal)
		memcpy(snapshot->siginfo, bytes, UWF_SIGINFO_SIZE);
	return true;
}

static struct uwf_error *check_access(const struct uwf_agent_report *report)
{
	struct uwf_agent_report seen;
	size_t size = uwf_thread_read((pid_t)report->tid, report->own_addr, (uint8_t *)&seen,
				      sizeof(seen));
	bool is_gone = !size && errno == ESRCH;
	if (is_gone || (size == sizeof(seen) && memcmp(&seen, report, size) == 0))
		return NULL;
	return uwf_error_hint(
		uwf_error_create("cannot read the emulated program's memory"),
		"Unset QEMU_GUEST_BASE and QEMU_RESERVED_VA. 'unwindfuzz doctor' shows "
		"whether ptrace is allowed.");
}

/** Gives no snapshot if the thread has gone, or is not wanted. */
static struct uwf_error *take(struct recorder *recorder, int fd, pid_t pid,
			      struct uwf_snapshot **snapshot_out)
{
	struct uwf_agent_report report;
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_create(recorder->guest.arch);
	if (TEMP_FAILURE_RETRY(recv(fd, &report, sizeof(report), MSG_WAITALL)) != sizeof(report) ||
	    report.signal > UWF_SIGNAL_MAX)
		return NULL;
	UWF_TRY(check_access(&report));
	if (!take_frame(&report, snapshot) ||
	    !uwf_capture_wants(recorder->capture, snapshot->signal, (uint32_t)pid, report.tid))
		return NULL;
	struct uwf_process process = uwf_live_process((pid_t)report.tid);
	process.initial_sp = report.initial_sp;
	UWF_TRY(refresh_layout(recorder, fd, &report, &process));
	if (!recorder->layout)
		return NULL;
	snapshot->layout = uwf_layout_ref(recorder->layout);
	uwf_stacks_capture(snapshot, &process);
	uwf_jit_capture(&recorder->jit, snapshot, &process, pid);
	recorder->origin.pid = (uint32_t)pid;
	recorder->origin.tid = report.tid;
	*snapshot_out = UWF_TAKE(snapshot);
	return NULL;
}

static struct uwf_error *serve(struct recorder *recorder)
{
	UWF_AUTO(uwf_fd_close)
	int fd = accept4(recorder->guest.listener_fd, NULL, NULL, SOCK_CLOEXEC);
	struct ucred peer;
	socklen_t size = sizeof(peer);
	// Any process can connect. Accept only the program and its descendants.
	if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
	    !uwf_proc_descends_from(peer.pid, recorder->guest.pid))
		return NULL;
	struct timeval patience = {.tv_sec = AGENT_PATIENCE_SECONDS};
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = NULL;
	UWF_TRY(take(recorder, fd, peer.pid, &snapshot));
	// Hashing and compressing wait until the thread is running again.
	uwf_fd_close(&fd);
	recorder->origin.event += !!snapshot;
	return snapshot ? uwf_capture_add(recorder->capture, snapshot, &recorder->origin) : NULL;
}

static struct uwf_error *record_until_done(struct recorder *recorder, struct uwf_program_end *end)
{
	while (!uwf_capture_is_done(recorder->capture) && uwf_program_is_running(end)) {
		struct pollfd listener = {.fd = recorder->guest.listener_fd, .events = POLLIN};
		if (poll(&listener, 1, IDLE_MS) > 0)
			UWF_TRY(serve(recorder));

		UWF_TRY(uwf_capture_flush_old(recorder->capture));
	}
	return NULL;
}

struct uwf_error *uwf_emulated_record(struct uwf_capture *capture,
				      const struct uwf_record_options *options,
				      struct uwf_program_end *end_out)
{
	if (options->function)
		return uwf_error_hint(
			uwf_error_create("%s runs under qemu here, and so cannot be single-stepped",
					 options->argv[0]),
			"Take samples with --hz, or record it on a machine of its own "
			"architecture.");
	UWF_AUTO(recorder_deinit)
	struct recorder recorder = {
		.capture = capture,
		.placer.capture = capture,
		.jit = {.observer = capture->observer, .is_live = true},
	};
	UWF_TRY(uwf_live_origin("record", options->argv, 0, &recorder.origin));
	UWF_TRY(uwf_guest_init(&recorder.guest, options));
	if (recorder.guest.is_static && !options->hz)
		capture->observer->notice(
			"under qemu, only the fatal signals of a static program are seen");
	*end_out = (struct uwf_program_end){.running_pid = recorder.guest.pid};
	if (options->on_launch)
		options->on_launch(recorder.guest.pid);
	struct uwf_error *err = record_until_done(&recorder, end_out);
	uwf_fd_close(&recorder.guest.listener_fd);

	err = uwf_error_first(err, uwf_capture_flush(capture));
	if (options->await_end)
		options->await_end(end_out);
	return err;
}
