#include "capture/minidump/import.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/initial_sp.h"
#include "capture/jit/jit.h"
#include "capture/maps_edit.h"
#include "capture/minidump/space.h"
#include "capture/placer.h"
#include "capture/stacks.h"
#include "corpus/minidump/context.h"
#include "corpus/minidump/format.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { STACK_MAX_SIZE = 16 << 20 };

struct import {
	struct uwf_capture *capture;
	const char *name;
	struct uwf_minidump dump;
	struct uwf_maps maps;
	struct uwf_finder finder;
	struct uwf_placer placer;
	struct uwf_jit jit;
	struct uwf_process process;
	struct uwf_layout *layout;
	/** The arguments and the environment. */
	struct uwf_range withheld;
	uint64_t unusable_count;
};

static void import_deinit(struct import *import)
{
	uwf_layout_unref(import->layout);
	uwf_jit_deinit(&import->jit);
	uwf_placer_deinit(&import->placer);
	uwf_finder_deinit(&import->finder);
	uwf_maps_deinit(&import->maps);
	uwf_minidump_deinit(&import->dump);
}

/** A dump often has the code around a pc, which is no module without its headers and tables. */
static bool is_stray_code(const struct import *import, uint64_t addr)
{
	const struct uwf_maps_entry *entry = uwf_maps_find(&import->maps, addr);
	if (!entry || !entry->inode || !(entry->mapping.flags & UWF_MAP_EXEC) ||
	    uwf_finder_is_fileless(entry->mapping.name))
		return false;
	const struct uwf_minidump_module *module =
		uwf_minidump_module_of(&import->dump, &import->maps, entry);
	return !module || !uwf_memory_find(&import->dump.memory, module->range.start);
}

static size_t read_memory(void *context, uint64_t addr, uint8_t *buf, size_t size)
{
	const struct import *import = context;
	if (uwf_range_has(import->withheld, addr) || is_stray_code(import, addr))
		return 0;
	if (addr < import->withheld.start)
		size = uwf_min(size, import->withheld.start - addr);
	return uwf_minidump_read(&import->dump, addr, buf, size);
}

static int open_file(void *context, const struct uwf_maps_entry *entry)
{
	struct import *import = context;
	return uwf_minidump_open_file(&import->dump, &import->finder, &import->maps, entry);
}

/** Returns whether the memory that ends @stack holds the auxiliary vector. */
static bool withhold_from(struct import *import, struct uwf_range stack)
{
	const struct uwf_region *top =
		uwf_memory_find(&import->dump.memory, uwf_range_end(stack) - 1);
	uint64_t initial_sp = top ? uwf_initial_sp_find(*top) : 0;
	if (!initial_sp)
		return false;
	import->process.initial_sp = initial_sp;
	import->withheld = uwf_range_between(initial_sp + UWF_WORD_SIZE, uwf_range_end(top->range));
	return true;
}

static void find_main_stack(struct import *import)
{
	const struct uwf_minidump *dump = &import->dump;
	const struct uwf_maps_entry *named =
		UWF_FIND(entry, import->maps.entries, import->maps.count,
			 strcmp(entry->mapping.name, "[stack]") == 0);
	if (named && withhold_from(import, named->mapping.range))
		return;
	const struct uwf_minidump_thread *first =
		UWF_FIND(thread, dump->threads, dump->thread_count, thread->tid == dump->pid);
	withhold_from(import, (first ? first : dump->threads)->stack);
}

static void take_signal(struct uwf_snapshot *snapshot, struct uwf_reader exception)
{
	uint64_t signal = uwf_reader_peek(exception, UWF_MINIDUMP_EXCEPTION_SIGNAL, 4);
	int32_t code = (int32_t)uwf_reader_peek(exception, UWF_MINIDUMP_EXCEPTION_CODE, 4);
	uint64_t addr = uwf_reader_peek(exception, UWF_MINIDUMP_EXCEPTION_ADDR, 8);
	// A debugger attaches with SIGSTOP.
	if (!signal || signal > UWF_SIGNAL_MAX || signal == SIGSTOP)
		return;
	snapshot->signal = (uint32_t)signal;
	// lldb gives no signal code, and the pc for an address. Old Breakpad gives only the
	// address.
	if (code && code >= INT8_MIN && code <= SI_KERNEL) {
		snapshot->has_siginfo = true;
		uwf_le_store(snapshot->siginfo, signal, 4);
		uwf_le_store(snapshot->siginfo + UWF_MINIDUMP_SIGINFO_CODE, (uint32_t)code, 4);
		uwf_le_store(snapshot->siginfo + UWF_MINIDUMP_SIGINFO_ADDR, addr, 8);
	} else if ((signal == SIGSEGV || signal == SIGBUS) && addr != uwf_snapshot_pc(snapshot)) {
		uwf_regs_set(&snapshot->regs, snapshot->arch->fault_addr_reg, addr);
	}
}

/** The writer knew where the stack ends, which the mappings need not tell. */
static void take_listed_stack(struct import *import, struct uwf_snapshot *snapshot,
			      struct uwf_range stack)
{
	uint64_t sp = uwf_snapshot_sp(snapshot);
	uint64_t start = uwf_max(sp - uwf_min(sp, snapshot->arch->red_zone_size), stack.start);
	size_t size = uwf_min(uwf_range_between(start, uwf_range_end(stack)).size, STACK_MAX_SIZE);
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc_resize(NULL, size, 1);
	uwf_memory_add(&snapshot->memory,
		       (struct uwf_range){start, read_memory(import, start, bytes, size)}, bytes);
}

static struct uwf_error *take_thread(struct import *import, size_t index)
{
	const struct uwf_minidump *dump = &import->dump;
	const struct uwf_minidump_thread *thread = &dump->threads[index];
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_create(dump->arch);
	uwf_minidump_context_read(dump->arch, thread->context, &snapshot->regs, &snapshot->xstate);
	if (!uwf_regs_has(&snapshot->regs, dump->arch->pc_reg)) {
		import->unusable_count++;
		return NULL;
	}
	if (thread->thread_pointer)
		uwf_regs_set(&snapshot->regs, dump->arch->thread_pointer_reg,
			     thread->thread_pointer);
	take_signal(snapshot, thread->exception);
	if (!uwf_capture_wants(import->capture, snapshot->signal, dump->pid, thread->tid))
		return NULL;
	snapshot->layout = uwf_layout_ref(import->layout);
	uwf_stacks_capture(snapshot, &import->process);
	take_listed_stack(import, snapshot, thread->stack);
	uwf_jit_capture(&import->jit, snapshot, &import->process, (pid_t)dump->pid);
	struct uwf_origin origin = {
		.source = "minidump",
		.name = (char *)import->name,
		.run = dump->run,
		.event = index + 1,
		.pid = dump->pid,
		.tid = thread->tid,
	};
	return uwf_capture_add(import->capture, snapshot, &origin);
}

static struct uwf_error *take_threads(struct import *import)
{
	struct uwf_capture *capture = import->capture;
	const struct uwf_minidump *dump = &import->dump;
	uint64_t added_before = capture->added_count;
	for (size_t i = 0; i < dump->thread_count && !uwf_capture_is_done(capture); i++) {
		UWF_TRY(take_thread(import, i));
		capture->observer->progress("threads", i + 1, dump->thread_count);
	}
	if (dump->damaged_count || import->unusable_count)
		return uwf_error_hint(
			uwf_error_create("the minidump is cut off or damaged: %" PRIu64
					 " of its parts are not whole, and %" PRIu64
					 " of its %zu threads have no registers",
					 dump->damaged_count, import->unusable_count,
					 dump->thread_count),
			UWF_MINIDUMP_COPY_HINT);
	if (capture->added_count == added_before)
		capture->observer->notice("no thread in %s passes the filter", import->name);
	return NULL;
}

struct uwf_error *uwf_minidump_import(struct uwf_capture *capture, struct uwf_reader file,
				      const char *name, time_t written_time)
{
	UWF_AUTO(import_deinit)
	struct import import = {
		.capture = capture,
		.name = name,
		.finder = {.capture = capture, .source_time = written_time},
		.placer.capture = capture,
		.jit.observer = capture->observer,
		.process = {.context = &import,
			    .read = read_memory,
			    .open_file = open_file,
			    .stack_limit = UWF_DEFAULT_STACK_LIMIT},
	};
	UWF_TRY(uwf_minidump_init(&import.dump, file));
	uwf_minidump_find_maps(&import.dump, &import.finder, &import.maps);
	find_main_stack(&import);
	UWF_TRY(uwf_placer_build(&import.placer, &import.process, &import.maps, &import.layout));
	return take_threads(&import);
}

static bool recognizes(const char *path)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint8_t head[6];
	return uwf_fd_read_at(fd, head, sizeof(head), 0) &&
	       memcmp(head, UWF_MINIDUMP_MAGIC, 4) == 0 &&
	       uwf_le_load(head + 4, 2) == UWF_MINIDUMP_VERSION;
}

static struct uwf_error *import_path(struct uwf_capture *capture, const char *path)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return uwf_error_from_errno("cannot open it");
	size_t size = (size_t)status.st_size;
	void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes == MAP_FAILED)
		return uwf_error_from_errno("cannot map it");
	struct uwf_error *err = uwf_minidump_import(capture, uwf_reader_over(bytes, size),
						    uwf_path_name(path), status.st_mtime);
	munmap(bytes, size);
	return err;
}

const struct uwf_importer uwf_minidump_importer = {
	.description = "a Linux minidump",
	.recognizes = recognizes,
	.import = import_path,
};
