#include "capture/jit/runtime.h"

#include "base/file.h"
#include "base/text.h"
#include "process/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// Both a file's time and a process's start are kept to the kernel's tick.
#define CLOCK_SLACK_SECONDS 0.05

enum { FUNCTIONS_SAMPLED = 64 };

enum notice {
	UNREADABLE,
	NOT_PLAIN,
	OTHER_USER,
	STALE,
	OTHER_PID,
	OTHER_ADDRS,
	DAMAGED,
	UNDATED,
	ONE_MOMENT,
	NO_NOTICE
};

static const char *const notices[] = {
	[UNREADABLE] = "is not used: it cannot be read",
	[NOT_PLAIN] = "is not used: it is not a plain file",
	[OTHER_USER] = "is not used: it belongs to another user",
	[STALE] = "is not used: it is older than the process",
	[OTHER_PID] = "is not used: it says that it is for another process",
	[OTHER_ADDRS] = "is not used: its addresses are those of another process",
	[DAMAGED] = "is malformed or too large, so some names may be missing",
	[UNDATED] = "names the JIT code, but only its addresses tie it to this recording",
	[ONE_MOMENT] = "shows a JVM at one moment; code that it replaced may be misnamed",
};

static bool proc_mentions(pid_t pid, const char *name, const char *word)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	return uwf_proc_read(pid, name, &text) && memmem(text.data, text.size, word, strlen(word));
}

static void read_identity(struct uwf_jit_runtime *runtime)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *status = uwf_proc_read(runtime->pid, "status", &text);
	uint64_t user = 0;
	uwf_status_number(status, "Uid", 10, &user);
	runtime->user = (uid_t)user;
	runtime->own_pid = uwf_status_inner_id(status, "NSpid", runtime->pid);
	runtime->start_ticks = uwf_proc_stat_number(runtime->pid, UWF_STAT_START_TICKS);
	runtime->lists_at_exit = proc_mentions(runtime->pid, "cmdline", "+DumpPerfMapAtExit") ||
				 proc_mentions(runtime->pid, "environ", "+DumpPerfMapAtExit");
}

void uwf_jit_runtime_init(struct uwf_jit_runtime *runtime, pid_t pid, bool is_live)
{
	UWF_AUTO(uwf_freep) char *root = uwf_proc_path(pid, "root");
	*runtime = (struct uwf_jit_runtime){
		.pid = pid,
		.is_live = is_live,
		.own_pid = pid,
		.root_fd = open(is_live ? root : "/", O_PATH | O_DIRECTORY | O_CLOEXEC),
		.listings = {{.format = UWF_JIT_DUMP}, {.format = UWF_JIT_PERF_MAP}},
	};
	if (is_live)
		read_identity(runtime);
}

void uwf_jit_runtime_deinit(struct uwf_jit_runtime *runtime)
{
	uwf_fd_close(&runtime->root_fd);
	UWF_EACH(listing, runtime->listings, UWF_JIT_FORMAT_COUNT)
		uwf_jit_listing_deinit(listing);
}

bool uwf_jit_runtime_is_replaced(const struct uwf_jit_runtime *runtime)
{
	uint64_t ticks =
		runtime->is_live ? uwf_proc_stat_number(runtime->pid, UWF_STAT_START_TICKS) : 0;
	return ticks && ticks != runtime->start_ticks;
}

static const char *find_mapped(const struct uwf_layout *layout, const char *prefix,
			       const char *suffix)
{
	UWF_EACH(mapping, layout->mappings, layout->mapping_count) {
		const char *path = mapping->name;
		if (*path == '/' && uwf_text_ends(path, suffix) &&
		    uwf_text_starts(uwf_path_name(path), prefix))
			return path;
	}
	return NULL;
}

/** A runtime maps its jitdump, so that profilers learn where it is. */
static char *listing_path(const struct uwf_jit_runtime *runtime, enum uwf_jit_format format,
			  const struct uwf_layout *layout)
{
	if (format == UWF_JIT_PERF_MAP)
		return uwf_alloc_format("/tmp/perf-%d.map", runtime->own_pid);
	const char *path = find_mapped(layout, "jit-", ".dump");
	return path ? uwf_alloc_string(path) : NULL;
}

static double to_seconds(struct timespec time)
{
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static enum notice check_file(const struct uwf_jit_runtime *runtime, const struct stat *status)
{
	if (!S_ISREG(status->st_mode))
		return NOT_PLAIN;
	if (status->st_uid && status->st_uid != (runtime->is_live ? runtime->user : geteuid()))
		return OTHER_USER;
	struct timespec now, uptime;
	clock_gettime(CLOCK_REALTIME, &now);
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	double age =
		to_seconds(uptime) - (double)runtime->start_ticks / (double)sysconf(_SC_CLK_TCK);
	bool is_older = to_seconds(now) - to_seconds(status->st_mtim) > age + CLOCK_SLACK_SECONDS;
	return runtime->is_live && is_older ? STALE : NO_NOTICE;
}

/** Ignore addresses in modules, which may be the same in every run. */
static bool fits(const struct uwf_jit_listing *listing, const struct uwf_layout *layout)
{
	size_t mapped_count = 0, unmapped_count = 0;
	for (size_t i = 0; i < listing->count; i += listing->count / FUNCTIONS_SAMPLED + 1) {
		uint64_t addr = listing->functions[i].range.start;
		if (!uwf_layout_find_mapping(layout, addr))
			unmapped_count++;
		else if (!uwf_layout_find_placement(layout, addr))
			mapped_count++;
	}
	// A source that lists only some mappings may lack those of most entries.
	return layout->partial ? mapped_count > 0 || !unmapped_count
			       : mapped_count >= unmapped_count;
}

static enum notice load(struct uwf_jit_runtime *runtime, struct uwf_jit_listing *listing, int fd,
			const struct uwf_layout *layout)
{
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return errno == ELOOP ? NOT_PLAIN : UNREADABLE;
	enum notice refusal = check_file(runtime, &status);
	if (refusal != NO_NOTICE)
		return refusal;
	uwf_jit_listing_update(listing, fd, (uint64_t)status.st_size);
	if (listing->pid && runtime->is_live && listing->pid != (uint32_t)runtime->own_pid)
		return OTHER_PID;
	// A jitdump's functions are checked one by one, against their code.
	return listing->format == UWF_JIT_DUMP || fits(listing, layout) ? NO_NOTICE : OTHER_ADDRS;
}

const struct uwf_jit_listing *uwf_jit_runtime_listing(struct uwf_jit_runtime *runtime,
						      enum uwf_jit_format format,
						      const struct uwf_layout *layout,
						      const struct uwf_observer *observer)
{
	struct uwf_jit_listing *listing = &runtime->listings[format];
	UWF_AUTO(uwf_freep) char *path = listing_path(runtime, format, layout);
	if (!path)
		return NULL;
	runtime->has_dump |= format == UWF_JIT_DUMP;
	// Anyone may have put a link or a pipe in /tmp.
	UWF_AUTO(uwf_fd_close)
	int fd = openat(runtime->root_fd, path + strspn(path, "/"),
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return NULL;
	enum notice refusal = load(runtime, listing, fd, layout);
	unsigned due = 1u << refusal;
	if (refusal == NO_NOTICE && listing->is_damaged)
		due |= 1u << DAMAGED;
	if (refusal == NO_NOTICE && format == UWF_JIT_PERF_MAP)
		due |= (runtime->is_live ? 0 : 1u << UNDATED) |
		       (find_mapped(layout, "libjvm", ".so") ? 1u << ONE_MOMENT : 0);
	for (enum notice notice = 0; notice < NO_NOTICE; notice++)
		if ((due & ~runtime->told[format]) >> notice & 1)
			observer->notice("%s %s", path, notices[notice]);
	runtime->told[format] |= due;
	return refusal == NO_NOTICE ? listing : NULL;
}
