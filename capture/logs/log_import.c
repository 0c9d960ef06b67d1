#include "capture/logs/log_import.h"

#include "base/file.h"
#include "base/random.h"
#include "base/text.h"
#include "capture/logs/log.h"
#include "capture/paste.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 512, REMARKS_SHOWN_MAX = 10 };

#define DESCRIPTION                                                                               \
	"a crash log with registers, from HotSpot, OpenJ9, gdb, lldb, Go, Ruby, Redis, Android, " \
	"minidump_stackwalk, a sanitizer or the kernel"

bool uwf_log_is_stream(const char *path)
{
	struct stat status;
	return strcmp(path, "-") == 0 || (stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

static struct uwf_error *read_log(const char *path, struct uwf_log *log)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes raw = {0};
	struct uwf_error *err =
		uwf_file_read(strcmp(path, "-") == 0 ? "/dev/stdin" : path, UWF_LOG_MAX_SIZE, &raw);
	if (err)
		return uwf_error_hint(err,
				      "Import a file that holds just the part with the crash.");
	uwf_log_init(log, uwf_reader_over(raw.data, raw.size));
	return NULL;
}

static bool starts_as_text(const char *path)
{
	uint8_t head[HEAD_SIZE];
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : pread(fd, head, sizeof(head), 0);
	return size > 0 && uwf_paste_is_text(uwf_reader_over(head, (size_t)size));
}

static bool recognizes(const char *path)
{
	if (uwf_log_is_stream(path))
		return true;
	if (!starts_as_text(path))
		return false;
	// Accept a text that is too long, so that importing it reports the limit.
	UWF_AUTO(uwf_log_deinit) struct uwf_log log = {0};
	UWF_AUTO(uwf_error_destroyp) struct uwf_error *err = read_log(path, &log);
	return err || log.count;
}

static struct uwf_error *check_any_usable(const struct uwf_log *log)
{
	if (!log->count)
		return uwf_error_hint(uwf_error_create("it holds no crash report"),
				      "A pipe must carry " DESCRIPTION
				      ". Give other sources by path.");
	for (size_t i = 0; i < log->count; i++)
		if (log->entries[i].snapshot)
			return NULL;
	const struct uwf_log_entry *entry = &log->entries[log->count - 1];
	return uwf_error_hint(uwf_error_create("the %s report %s", entry->source, entry->remark),
			      "%s", entry->advice);
}

static void tell_remarks(const struct uwf_observer *observer, const struct uwf_log *log,
			 const char *name)
{
	size_t count = 0;
	for (size_t i = 0; i < log->count; i++) {
		const struct uwf_log_entry *entry = &log->entries[i];
		if (!*entry->remark || ++count > REMARKS_SHOWN_MAX)
			continue;
		if (entry->snapshot)
			observer->notice("%s: the %s report with pc 0x%" PRIx64 ": %s", name,
					 entry->source, uwf_snapshot_pc(entry->snapshot),
					 entry->remark);
		else
			observer->notice("%s: left out report %zu (%s), which %s", name, i + 1,
					 entry->source, entry->remark);
	}
	if (count > REMARKS_SHOWN_MAX)
		observer->notice("%s: %zu more reports were left out or are not whole", name,
				 count - REMARKS_SHOWN_MAX);
	if (log->unread_regs)
		observer->notice("%s: it states values of %s that were not read, since their form "
				 "or their place is not known",
				 name, log->unread_regs);
}

/** Derived from the log's content, so that a second paste is not a new occurrence. */
static uint64_t run_of(const struct uwf_log *log)
{
	uint64_t run = 0;
	UWF_EACH(entry, log->entries, log->count)
		if (entry->snapshot)
			run = uwf_mix(run + entry->pid, uwf_id_key(&entry->snapshot->id));
	return run;
}

static struct uwf_error *add_entries(struct uwf_capture *capture, const struct uwf_log *log,
				     const char *name)
{
	struct uwf_origin origin = {.name = (char *)name, .run = run_of(log)};
	uint64_t count_before = capture->added_count;
	for (size_t i = 0; i < log->count && !uwf_capture_is_done(capture); i++) {
		const struct uwf_log_entry *entry = &log->entries[i];
		if (!entry->snapshot)
			continue;
		origin.source = (char *)entry->source;
		origin.function = *entry->function ? entry->function : NULL;
		origin.event++;
		origin.pid = entry->pid;
		origin.tid = entry->tid;
		if (uwf_capture_wants(capture, entry->snapshot->signal, entry->pid, entry->tid))
			UWF_TRY(uwf_capture_add(capture, entry->snapshot, &origin));
	}
	if (capture->added_count == count_before)
		capture->observer->notice("no report in %s passes the filter", name);
	return NULL;
}

static struct uwf_error *import(struct uwf_capture *capture, const char *path)
{
	const char *name = strcmp(path, "-") == 0 ? "standard input" : uwf_path_name(path);
	UWF_AUTO(uwf_log_deinit) struct uwf_log log = {0};
	UWF_TRY(read_log(path, &log));
	UWF_TRY(check_any_usable(&log));
	tell_remarks(capture->observer, &log, name);
	UWF_TRY(add_entries(capture, &log, name));
	if (log.overflowed)
		return uwf_error_hint(
			uwf_error_create("only its first %zu reports were read", log.count),
			"Split the file, and import each part.");
	return NULL;
}

const struct uwf_importer uwf_log_importer = {
	.description = DESCRIPTION,
	.reads_streams = true,
	.recognizes = recognizes,
	.import = import,
};
