#include "capture/core/import.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/core/files.h"
#include "capture/core/interrupted.h"
#include "capture/core/link_map.h"
#include "capture/core/unpack.h"
#include "capture/jit/jit.h"
#include "capture/placer.h"
#include "capture/stacks.h"
#include "corpus/export/link_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

// A handler that keeps faulting fills its stack with frames. The outermost shows the cause.
enum { NESTING_MAX = 1 << 14, KEPT_AT_EACH_END = 16 };
enum { EXPORTED_MAX_SIZE = 32 << 20 };

struct import {
	struct uwf_capture *capture;
	const char *name;
	struct uwf_core core;
	struct uwf_finder finder;
	struct uwf_placer placer;
	struct uwf_jit jit;
	struct uwf_process process;
	struct uwf_layout *layout;
	struct uwf_core_search search;
	uint64_t context_count, stackless_count;
};

static void import_deinit(struct import *import)
{
	uwf_stack_walker_destroy(import->search.walker);
	uwf_layout_unref(import->layout);
	uwf_jit_deinit(&import->jit);
	uwf_placer_deinit(&import->placer);
	uwf_finder_deinit(&import->finder);
	uwf_core_deinit(&import->core);
}

/** A thread's contexts, from its own outwards. */
struct chain {
	struct uwf_core_context *items;
	size_t count;
};

static void chain_deinit(struct chain *chain)
{
	for (size_t i = 0; i < chain->count; i++)
		uwf_snapshot_unref(chain->items[i].snapshot);
	uwf_freep(&chain->items);
}

static size_t read_memory(void *import, uint64_t addr, uint8_t *buf, size_t size)
{
	return uwf_core_read(&((struct import *)import)->core, addr, buf, size);
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	struct import *import = context;
	return uwf_core_open_file(&import->core, &import->finder, entry->mapping.range.start);
}

static struct uwf_core_context own_context(const struct uwf_arch *arch,
					   const struct uwf_core_thread *thread)
{
	struct uwf_snapshot *snapshot = uwf_snapshot_create(arch);
	snapshot->regs = thread->regs;
	snapshot->signal = thread->signal;
	struct uwf_reader siginfo = thread->siginfo;
	snapshot->has_siginfo = siginfo.size;
	uwf_reader_copy(&siginfo, snapshot->siginfo, UWF_SIGINFO_SIZE);
	arch->clean_xstate(thread->xstate, &snapshot->xstate);
	for (size_t i = 0; i < UWF_MORE_NOTE_COUNT; i++)
		if (thread->more[i].size)
			arch->take_note(arch->more_notes[i], thread->more[i], &snapshot->regs,
					&snapshot->xstate);
	return (struct uwf_core_context){snapshot, thread->blocked};
}

static bool leads_back(const struct chain *chain, const struct uwf_snapshot *snapshot)
{
	// Comparing with the one halfway catches every cycle.
	return uwf_snapshot_sp(chain->items[chain->count / 2].snapshot) ==
	       uwf_snapshot_sp(snapshot);
}

static void follow_handlers(struct import *import, struct chain *chain)
{
	struct uwf_core_context outer;
	while (chain->count < NESTING_MAX &&
	       uwf_core_find_interrupted(&import->search, &chain->items[chain->count - 1],
					 &outer)) {
		if (leads_back(chain, outer.snapshot)) {
			uwf_snapshot_unref(outer.snapshot);
			break;
		}
		*UWF_APPEND(chain->items, chain->count) = outer;
	}
	// A thread cannot change the alternate stack that it is running on.
	struct uwf_snapshot *own = chain->items[0].snapshot;
	if (chain->count > 1 &&
	    uwf_range_has(chain->items[1].snapshot->signal_stack, uwf_snapshot_sp(own))) {
		own->knows_signal_stack = true;
		own->signal_stack = chain->items[1].snapshot->signal_stack;
	}
}

/** Such a core does not tell which mapping was a stack, but all that it holds was chosen before. */
static void take_exported_memory(const struct import *import, struct uwf_snapshot *snapshot)
{
	uint64_t room = EXPORTED_MAX_SIZE;
	UWF_EACH(load, import->core.loads, uwf_min(import->core.load_count, PN_XNUM)) {
		struct uwf_range range = load->range;
		const struct uwf_mapping *mapping =
			uwf_layout_find_mapping(import->layout, range.start);
		if (!mapping || mapping->flags & UWF_MAP_BACKED ||
		    range.start == UWF_LINK_MAP_ADDR ||
		    uwf_memory_touches(&import->layout->memory, range) || range.size > room)
			continue;
		room -= range.size;
		UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc(range.size, 1);
		range.size = uwf_core_read(&import->core, range.start, bytes, range.size);
		uwf_memory_add(&snapshot->memory, range, bytes);
	}
}

static struct uwf_error *take_snapshot(struct import *import, struct uwf_snapshot *snapshot,
				       uint32_t tid)
{
	struct uwf_origin origin = {
		.source = "core",
		.name = (char *)import->name,
		.run = import->core.run,
		.event = ++import->context_count,
		.pid = import->core.pid,
		.tid = tid,
	};
	if (uwf_capture_is_done(import->capture) ||
	    !uwf_capture_wants(import->capture, snapshot->signal, origin.pid, tid))
		return NULL;
	snapshot->layout = uwf_layout_ref(import->layout);
	if (import->core.is_exported)
		take_exported_memory(import, snapshot);
	else
		uwf_stacks_capture(snapshot, &import->process);
	import->stackless_count += !snapshot->memory.count;
	uwf_jit_capture(&import->jit, snapshot, &import->process, (pid_t)origin.pid);
	struct uwf_error *err = uwf_capture_add(import->capture, snapshot, &origin);
	uwf_memory_deinit(&snapshot->memory);
	return err;
}

static struct uwf_error *take_thread(struct import *import, const struct uwf_core_thread *thread)
{
	if (!thread->regs.known)
		return uwf_error_hint(uwf_error_create("the registers of thread %" PRIu32
						       " are damaged",
						       thread->tid),
				      "Copy the core again from where it was dumped.");
	UWF_AUTO(chain_deinit) struct chain chain = {0};
	*UWF_APPEND(chain.items, chain.count) = own_context(import->core.arch, thread);
	follow_handlers(import, &chain);
	if (chain.count > 2 * (size_t)KEPT_AT_EACH_END)
		import->capture->observer->notice("thread %" PRIu32
						  " is in %zu nested handlers: taking the %d "
						  "innermost and outermost contexts",
						  thread->tid, chain.count - 1, KEPT_AT_EACH_END);
	for (size_t i = 0; i < chain.count; i++)
		if (i < KEPT_AT_EACH_END || chain.count - i <= KEPT_AT_EACH_END)
			UWF_TRY(take_snapshot(import, chain.items[i].snapshot, thread->tid));
	return NULL;
}

static struct uwf_error *take_threads(struct import *import)
{
	const struct uwf_core *core = &import->core;
	const struct uwf_observer *observer = import->capture->observer;
	uint64_t added_before = import->capture->added_count;
	struct uwf_error *err = NULL;
	for (size_t i = 0; i < core->thread_count && !uwf_capture_is_done(import->capture); i++) {
		err = uwf_error_first(err, take_thread(import, &core->threads[i]));
		observer->progress("threads", i + 1, core->thread_count);
	}
	uint64_t doubtful_count = import->search.doubtful_count;
	if (doubtful_count)
		observer->notice("leaving out %" PRIu64
				 " signal frame%s that unwinding does not reach, and that may be "
				 "left over from a finished handler",
				 doubtful_count, uwf_plural(doubtful_count));
	if (!err && import->capture->added_count == added_before)
		observer->notice("no context in %s passes the filter", import->name);
	return err;
}

static struct uwf_error *report_cut(const struct import *import)
{
	const struct uwf_core *core = &import->core;
	if (core->size >= core->whole_size)
		return NULL;
	return uwf_error_hint(
		uwf_error_create("the core is cut off after %" PRIu64 " of %" PRIu64
				 " bytes: the memory in the rest is uncaptured, "
				 "which leaves %" PRIu64 " snapshot%s with no stack",
				 core->size, core->whole_size,
				 UWF_COUNTED(import->stackless_count)),
		"Copy it again, or dump it again with room on the disk and 'ulimit -c unlimited'.");
}

struct uwf_error *uwf_core_import_fd(struct uwf_capture *capture, int fd, const char *name)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return uwf_error_from_errno("cannot examine it");
	UWF_AUTO(uwf_fd_close) int plain_fd = -1;
	UWF_AUTO(uwf_error_destroyp) struct uwf_error *damage = NULL;
	UWF_TRY(uwf_core_unpack(fd, &plain_fd, &damage));
	UWF_AUTO(import_deinit)
	struct import import = {
		.capture = capture,
		.name = name,
		.finder = {.capture = capture, .source_time = status.st_mtime},
		.placer.capture = capture,
		.jit.observer = capture->observer,
		.process = {.context = &import,
			    .read = read_memory,
			    .open_file = open_file,
			    .stack_limit = UWF_DEFAULT_STACK_LIMIT},
		.search.core = &import.core,
	};
	UWF_TRY(uwf_core_init(&import.core, plain_fd));
	import.process.initial_sp = import.core.initial_sp;
	uwf_core_name_from_link_map(&import.core, &import.finder);
	uwf_core_infer_access(&import.core, &import.finder);
	UWF_TRY(uwf_placer_build(&import.placer, &import.process, &import.core.maps,
				 &import.layout));
	import.search.walker = uwf_stack_walker_create(import.core.arch, &import.process,
						       &import.core.maps, import.layout);
	UWF_TRY(take_threads(&import));
	return uwf_error_first(report_cut(&import), UWF_TAKE(damage));
}

static bool recognizes(const char *path)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t header[EI_NIDENT + 2];
	return uwf_core_peek(fd, header, sizeof(header)) && uwf_core_is_header(header);
}

static struct uwf_error *import_path(struct uwf_capture *capture, const char *path)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? uwf_error_from_errno("cannot open it")
		      : uwf_core_import_fd(capture, fd, uwf_path_name(path));
}

const struct uwf_importer uwf_core_importer = {
	.description = "a core file, plain or compressed with zstd",
	.recognizes = recognizes,
	.import = import_path,
};
