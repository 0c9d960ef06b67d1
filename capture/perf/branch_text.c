#include "capture/perf/branch_text.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/paste.h"
#include "capture/text_input.h"
#include "core/branch/perf/parser.h"
#include "corpus/digest.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 1 << 20, PIPE_HEAD_SIZE = 16 << 10, LISTED_LINES_MAX = 100, PEEK_MS = 10 };

struct uwf_snapshot *uwf_trace_snapshot_create(const struct uwf_arch *arch, struct uwf_trace *trace)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_create(arch);
	snapshot->layout = uwf_layout_create();
	snapshot->trace = trace;
	trace->ref_count++;
	uwf_layout_seal(snapshot->layout);
	uwf_snapshot_seal(snapshot);
	return snapshot;
}

struct uwf_error *uwf_capture_save_trace(struct uwf_capture *capture, struct uwf_snapshot *snapshot,
					 struct uwf_origin origin)
{
	const struct uwf_branch_record *first = &snapshot->trace->items.items->record;
	origin.pid = first->pid > 0 ? (uint32_t)first->pid : 0;
	origin.tid = first->tid > 0 ? (uint32_t)first->tid : 0;
	UWF_TRY(uwf_capture_add(capture, snapshot, &origin));
	UWF_TRY(uwf_capture_flush(capture));
	capture->trace_count++;
	return NULL;
}

static void note_record(void *found, const struct uwf_branch_record *record)
{
	*(bool *)found |= record->type == UWF_BRANCH_TYPE_BRANCH ||
			  record->type == UWF_BRANCH_TYPE_ERROR || record->stack_count;
}

static void ignore_line(void *context, uint64_t line_number, const char *reason)
{
	(void)context, (void)line_number, (void)reason;
}

static bool holds_record(char *head, size_t size)
{
	// Without its zeros, the ASCII in UTF-16 is plain ASCII.
	bool is_utf16 = size >= 2 && (!memcmp(head, "\xff\xfe", 2) || !memcmp(head, "\xfe\xff", 2));
	size_t kept_size = 0;
	for (size_t i = is_utf16 ? 2 : 0; i < size; i++)
		if (head[i] || !is_utf16)
			head[kept_size++] = head[i];
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	uwf_paste_repair_lines(uwf_reader_over(head, kept_size), &text);
	bool found = false;
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	UWF_AUTO(uwf_perf_parser_destroyp)
	struct uwf_perf_parser *parser = uwf_perf_parser_create(
		&names, (struct uwf_perf_sink){note_record, ignore_line, &found});
	uwf_perf_parser_feed(parser, (const char *)text.data, text.size);
	uwf_perf_parser_finish(parser);
	return found;
}

/** Reads a copy of what waits in a pipe, so that another importer can still have all of it. */
static bool pipe_holds_record(int fd, char *head)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	bool found = false;
	for (ssize_t size = 0, last_size = -1; !found && size < PIPE_HEAD_SIZE; last_size = size) {
		struct pollfd source = {fd, POLLIN, 0};
		if (poll(&source, 1, -1) < 0 || (size = tee(fd, ends[1], HEAD_SIZE, 0)) <= 0 ||
		    read(ends[0], head, (size_t)size) != size)
			break;
		found = holds_record(head, (size_t)size);
		// A writer that has filled the pipe with short pieces waits for a reader.
		if (source.revents & POLLHUP || (size == last_size && size >= PIPE_BUF / 4) ||
		    (!found && usleep(PEEK_MS * 1000) != 0))
			break;
	}
	close(ends[0]);
	close(ends[1]);
	return found;
}

static bool recognizes(const char *path)
{
	bool is_standard = strcmp(path, "-") == 0;
	struct stat status;
	if ((is_standard ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
		return false;
	// To open a named pipe and close it again would end its writer.
	bool is_open_pipe =
		S_ISFIFO(status.st_mode) &&
		(is_standard || uwf_text_starts(path, "/dev/") || uwf_text_starts(path, "/proc/"));
	if (!is_open_pipe && !S_ISREG(status.st_mode))
		return false;
	UWF_AUTO(uwf_fd_close)
	int fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	UWF_AUTO(uwf_freep) char *head = uwf_alloc(HEAD_SIZE, 1);
	if (is_open_pipe)
		return fd >= 0 && pipe_holds_record(fd, head);
	ssize_t size = fd < 0 ? -1 : pread(fd, head, HEAD_SIZE, 0);
	return size > 0 && holds_record(head, (size_t)size);
}

struct importing {
	struct uwf_capture *capture;
	const char *name;
	struct uwf_trace *trace;
	uint64_t record_count, skipped_count, part_count;
	struct uwf_error *err;
};

static void importing_deinit(struct importing *importing)
{
	uwf_trace_unref(importing->trace);
	uwf_error_destroy(importing->err);
}

static void save_part(struct importing *importing)
{
	UWF_AUTO(uwf_trace_unrefp) struct uwf_trace *trace = UWF_TAKE(importing->trace);
	if (!trace)
		return;
	// The text does not say, and branch traces come from Intel PT.
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_trace_snapshot_create(uwf_arch_find(EM_X86_64), trace);
	importing->err = uwf_capture_save_trace(importing->capture, snapshot,
						(struct uwf_origin){
							.source = "script",
							.name = (char *)importing->name,
							.run = uwf_id_key(&snapshot->id),
							.event = ++importing->part_count,
						});
}

static bool is_over(const struct importing *importing)
{
	return importing->err || uwf_capture_is_done(importing->capture);
}

static void take_record(void *context, const struct uwf_branch_record *record)
{
	struct importing *importing = context;
	if (is_over(importing) ||
	    !uwf_capture_wants(importing->capture, 0, (uint32_t)record->pid, (uint32_t)record->tid))
		return;
	if (!importing->trace)
		importing->trace = uwf_trace_create();
	uwf_trace_add(importing->trace, &(struct uwf_trace_item){.record = *record});
	importing->record_count++;
	if (uwf_trace_is_full(importing->trace))
		save_part(importing);
}

static void report_line(void *context, uint64_t line_number, const char *reason)
{
	struct importing *importing = context;
	if (++importing->skipped_count <= LISTED_LINES_MAX)
		importing->capture->observer->notice("%s: skipped line %" PRIu64 ": %s",
						     importing->name, line_number, reason);
}

static void report_totals(const struct importing *importing)
{
	const struct uwf_observer *observer = importing->capture->observer;
	if (importing->skipped_count > LISTED_LINES_MAX)
		observer->notice("%s: skipped %" PRIu64 " lines in all", importing->name,
				 importing->skipped_count);
	if (importing->part_count > 1)
		observer->notice("%s: its %" PRIu64 " records became %" PRIu64
				 " traces, since one holds at most %d",
				 importing->name, importing->record_count, importing->part_count,
				 UWF_TRACE_MAX_COUNT);
	if (!importing->record_count && !observer->interrupted())
		observer->notice("no record in %s passes the filter", importing->name);
}

static struct uwf_error *import(struct uwf_capture *capture, const char *path)
{
	UWF_AUTO(uwf_text_input_destroyp) struct uwf_text_input *input = NULL;
	UWF_TRY(uwf_text_input_create(path, capture->observer, &input));
	UWF_AUTO(importing_deinit)
	struct importing importing = {.capture = capture,
				      .name = uwf_path_name(uwf_text_input_name(input))};
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	UWF_AUTO(uwf_perf_parser_destroyp)
	struct uwf_perf_parser *parser = uwf_perf_parser_create(
		&names, (struct uwf_perf_sink){take_record, report_line, &importing});
	struct uwf_error *err = NULL;
	const char *text;
	size_t size;
	while (!is_over(&importing) && !(err = uwf_text_input_read(input, &text, &size)) && size) {
		uwf_perf_parser_feed(parser, text, size);
		capture->observer->progress("records", importing.record_count, 0);
	}
	if (!is_over(&importing))
		uwf_perf_parser_finish(parser);
	save_part(&importing);
	report_totals(&importing);
	return uwf_error_first(err, UWF_TAKE(importing.err));
}

const struct uwf_importer uwf_branch_importer = {
	.description = "the branches or sampled stacks that 'perf script' prints",
	.reads_streams = true,
	.recognizes = recognizes,
	.import = import,
};
