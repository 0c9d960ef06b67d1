#include "corpus/capture/live.h"

#include "core/file.h"
#include "corpus/capture/stacks.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>

// AMX makes the largest frames, at under 12 KiB.
enum { FRAME_MAX_SIZE = 32 << 10, STAT_START_STACK_FIELD = 28 };

static struct uwf_reader read_regset(pid_t tid, uint32_t note, uint8_t *buf, size_t size)
{
	struct iovec set = {buf, size};
	if (ptrace(PTRACE_GETREGSET, tid, (long)note, &set) != 0)
		return (struct uwf_reader){0};
	return uwf_reader_over(buf, set.iov_len);
}

bool uwf_live_regs(const struct uwf_thread *thread, struct uwf_regs *regs_out)
{
	const struct uwf_arch *arch = uwf_arch_host();
	uint8_t buf[UWF_REG_MAX * UWF_WORD_SIZE];
	return arch->parse_user_regs(read_regset(thread->tid, NT_PRSTATUS, buf, sizeof(buf)),
				     regs_out);
}

static size_t read_memory(void *thread, uint64_t addr, uint8_t *buf, size_t size)
{
	return uwf_thread_read(((struct uwf_thread *)thread)->tid, addr, buf, size);
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	// The first works only for root, and the last only for the executable, but both find a file
	// that has been deleted or replaced.
	pid_t tid = ((struct uwf_thread *)context)->tid;
	char *paths[] = {
		uwf_alloc_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
				 entry->mapping.range.start, uwf_range_end(entry->mapping.range)),
		uwf_alloc_format("/proc/%d/root/%s", tid, entry->mapping.name),
		uwf_alloc_format("/proc/%d/exe", tid),
	};
	int fd = -1;
	for (size_t i = 0; i < UWF_COUNT(paths); i++) {
		struct stat status;
		if (fd < 0 && stat(paths[i], &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_ino == entry->inode)
			fd = open(paths[i], O_RDONLY | O_CLOEXEC);
		free(paths[i]);
	}
	return fd;
}

struct uwf_process uwf_live_process(struct uwf_thread *thread)
{
	return (struct uwf_process){.context = thread,
				    .read = read_memory,
				    .open_file = open_file,
				    .stack_limit = UWF_DEFAULT_STACK_LIMIT};
}

uint64_t uwf_live_stat_field(pid_t tid, int wanted)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	return uwf_stat_field(uwf_proc_read(tid, "stat", &text), wanted);
}

/** @cache is the thread that keeps the layout for its process. */
static struct uwf_error *refresh_layout(struct uwf_placer *placer, struct uwf_tracer *tracer,
					struct uwf_process *process, pid_t tid,
					struct uwf_thread *cache)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *now = uwf_proc_file_read(&tracer->maps_file, tid, "maps", &text);
	if (now && cache->layout && strcmp(now, uwf_bytes_text(&cache->maps_text)) == 0)
		return NULL;
	uwf_layout_unref(UWF_TAKE(cache->layout));
	if (!now || !*now)
		return NULL;
	cache->maps_text.size = 0;
	uwf_bytes_put(&cache->maps_text, text.data, text.size);
	cache->initial_sp = uwf_live_stat_field(tid, STAT_START_STACK_FIELD);
	struct rlimit limit;
	if (prlimit(tid, RLIMIT_STACK, NULL, &limit) == 0)
		process->stack_limit = limit.rlim_cur;
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	uwf_maps_add_text(&maps, now);
	return uwf_placer_build(placer, process, &maps, &cache->layout);
}

static void take_other_regs(pid_t tid, struct uwf_snapshot *snapshot)
{
	const struct uwf_arch *arch = snapshot->arch;
	uint8_t buf[FRAME_MAX_SIZE];
	arch->clean_xstate(read_regset(tid, arch->xstate_note, buf, sizeof(buf)),
			   &snapshot->xstate);
	for (size_t i = 0; i < UWF_MORE_NOTE_COUNT && arch->more_notes[i]; i++)
		arch->take_note(arch->more_notes[i],
				read_regset(tid, arch->more_notes[i], buf, sizeof(buf)),
				&snapshot->regs, &snapshot->xstate);
}

struct uwf_error *uwf_live_snapshot(struct uwf_placer *placer, struct uwf_tracer *tracer,
				    struct uwf_thread *thread, struct uwf_snapshot **snapshot_out)
{
	const struct uwf_arch *arch = uwf_arch_host();
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = uwf_snapshot_create(arch);
	struct uwf_thread *leader = uwf_tracer_find(tracer, thread->pid);
	struct uwf_thread *cache = leader ? leader : thread;
	struct uwf_process process = uwf_live_process(thread);
	*snapshot_out = NULL;
	if (!uwf_live_regs(thread, &snapshot->regs))
		return NULL;
	UWF_TRY(refresh_layout(placer, tracer, &process, thread->tid, cache));
	if (!cache->layout)
		return NULL;
	snapshot->layout = uwf_layout_ref(cache->layout);
	process.initial_sp = cache->initial_sp;
	take_other_regs(thread->tid, snapshot);
	uwf_stacks_capture(snapshot, &process);
	// If this fails, the thread was killed meanwhile, and its memory may be cut short too.
	if (!uwf_live_regs(thread, &(struct uwf_regs){0}))
		return NULL;
	*snapshot_out = UWF_TAKE(snapshot);
	return NULL;
}

void uwf_live_take_signal_frame(const struct uwf_thread *thread, struct uwf_snapshot *snapshot)
{
	struct uwf_regs regs;
	if (!uwf_live_regs(thread, &regs))
		return;
	uint64_t sp = regs.value[snapshot->arch->sp_reg];
	uint8_t buf[FRAME_MAX_SIZE];
	size_t size = uwf_thread_read(thread->tid, sp, buf,
				      uwf_min(sizeof(buf), snapshot->xstate.size + UWF_PAGE_SIZE));
	struct uwf_signal_frame frame;
	if (snapshot->arch->parse_signal_frame(uwf_reader_over(buf, size), sp, &frame))
		uwf_snapshot_take_signal_frame(snapshot, &frame);
}
