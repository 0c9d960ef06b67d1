#include "capture/live/snapshot.h"

#include "base/text.h"
#include "capture/stacks.h"
#include "process/ptrace/ptrace.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>

// AMX makes the largest frames, at under 12 KiB.
enum { FRAME_MAX_SIZE = 32 << 10 };

static size_t read_memory(void *context, uint64_t addr, uint8_t *buf, size_t size)
{
	return uwf_thread_read((pid_t)(intptr_t)context, addr, buf, size);
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	struct stat status;
	UWF_AUTO(uwf_freep)
	char *path = uwf_maps_find_file((pid_t)(intptr_t)context, entry, &status);
	return path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

struct uwf_process uwf_live_process(pid_t tid)
{
	return (struct uwf_process){.context = (void *)(intptr_t)tid,
				    .read = read_memory,
				    .open_file = open_file,
				    .stack_limit = UWF_DEFAULT_STACK_LIMIT};
}

void uwf_live_layout_deinit(struct uwf_live_layout *cache)
{
	uwf_bytes_deinit(&cache->maps_text);
	uwf_stamps_deinit(&cache->stamps);
	uwf_holes_deinit(&cache->holes);
	uwf_layout_unref(cache->layout);
}

struct uwf_error *uwf_live_layout_refresh(struct uwf_placer *placer, pid_t tid,
					  struct uwf_proc_file *maps_file,
					  struct uwf_live_layout *cache)
{
	struct uwf_process process = uwf_live_process(tid);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	const char *now = uwf_proc_file_read(maps_file, tid, "maps", &text);
	bool is_same = now && cache->layout &&
		       strcmp(now, uwf_bytes_text(&cache->maps_text)) == 0 &&
		       uwf_stamps_hold(&cache->stamps, &process);
	if (now && *now && !uwf_holes_update(&cache->holes, tid, is_same ? NULL : now))
		return NULL;
	uwf_layout_unref(UWF_TAKE(cache->layout));
	if (!now || !*now)
		return NULL;
	cache->maps_text.size = 0;
	uwf_bytes_put(&cache->maps_text, text.data, text.size);
	cache->initial_sp = uwf_proc_stat_number(tid, UWF_STAT_INITIAL_SP);
	struct rlimit limit;
	if (prlimit(tid, RLIMIT_STACK, NULL, &limit) == 0)
		process.stack_limit = limit.rlim_cur;
	UWF_AUTO(uwf_maps_deinit) struct uwf_maps maps = {0};
	uwf_stamps_take(&cache->stamps, &process, &cache->holes.maps);
	uwf_holes_split(&cache->holes, &maps);
	return uwf_placer_build(placer, &process, &maps, &cache->layout);
}

static void take_other_regs(pid_t tid, struct uwf_snapshot *snapshot)
{
	const struct uwf_arch *arch = snapshot->arch;
	uint8_t buf[FRAME_MAX_SIZE];
	arch->clean_xstate(uwf_ptrace_read_regset(tid, arch->xstate_note, buf, sizeof(buf)),
			   &snapshot->xstate);
	for (size_t i = 0; i < UWF_MORE_NOTE_COUNT && arch->more_notes[i]; i++)
		arch->take_note(arch->more_notes[i],
				uwf_ptrace_read_regset(tid, arch->more_notes[i], buf, sizeof(buf)),
				&snapshot->regs, &snapshot->xstate);
}

struct uwf_snapshot *uwf_live_snapshot_in(const struct uwf_live_layout *cache, pid_t tid,
					  const struct uwf_regs *regs, enum uwf_stack_extent extent)
{
	if (!cache->layout)
		return NULL;
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_create(uwf_arch_host());
	struct uwf_process process = uwf_live_process(tid);
	snapshot->regs = *regs;
	snapshot->layout = uwf_layout_ref(cache->layout);
	process.initial_sp = cache->initial_sp;
	take_other_regs(tid, snapshot);
	uwf_stacks_capture_part(snapshot, &process, extent);
	// If this fails, the thread was killed meanwhile, and its memory may be cut short too.
	return uwf_ptrace_read_regs(tid, &(struct uwf_regs){0}) ? UWF_TAKE(snapshot) : NULL;
}

struct uwf_error *uwf_live_snapshot(struct uwf_placer *placer, pid_t tid,
				    struct uwf_proc_file *maps_file, struct uwf_live_layout *cache,
				    struct uwf_snapshot **snapshot_out)
{
	struct uwf_regs regs;
	*snapshot_out = NULL;
	if (!uwf_ptrace_read_regs(tid, &regs))
		return NULL;
	UWF_TRY(uwf_live_layout_refresh(placer, tid, maps_file, cache));
	*snapshot_out = uwf_live_snapshot_in(cache, tid, &regs, UWF_STACKS_WHOLE);
	return NULL;
}

void uwf_live_take_signal_frame(pid_t tid, struct uwf_snapshot *snapshot)
{
	struct uwf_regs regs;
	if (!uwf_ptrace_read_regs(tid, &regs))
		return;
	uint64_t sp = regs.value[snapshot->arch->sp_reg];
	uint8_t buf[FRAME_MAX_SIZE];
	size_t size = uwf_thread_read(tid, sp, buf,
				      uwf_min(sizeof(buf), snapshot->xstate.size + UWF_PAGE_SIZE));
	struct uwf_signal_frame frame;
	if (snapshot->arch->parse_signal_frame(uwf_reader_over(buf, size), sp, &frame))
		uwf_snapshot_take_signal_frame(snapshot, &frame);
}

struct uwf_error *uwf_live_origin(const char *source, char *const *argv, pid_t pid,
				  struct uwf_origin *origin_out)
{
	uint64_t run;
	if (getrandom(&run, sizeof(run), 0) < 0)
		return uwf_error_from_errno("cannot get random bytes");
	char *name =
		argv ? uwf_alloc_string(uwf_path_name(argv[0])) : uwf_alloc_format("pid %d", pid);
	*origin_out = (struct uwf_origin){.source = (char *)source, .name = name, .run = run};
	return NULL;
}
