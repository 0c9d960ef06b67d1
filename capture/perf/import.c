#include "capture/perf/import.h"

#include "base/file.h"
#include "base/text.h"
#include "capture/initial_sp.h"
#include "capture/jit/jit.h"
#include "capture/perf/queue.h"
#include "capture/perf/spaces.h"
#include "core/arch/arch_aarch64.h"
#include "core/arch/arch_x86_64.h"
#include "corpus/digest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

enum { FINISHED_ROUND = 68, RUN_PREFIX_SIZE = 64 << 10 };

#define RECORD_HINT "Record with 'perf record --call-graph dwarf'."

/** In the order of asm/perf_regs.h. */
static const uint8_t x86_64_regs[] = {
	UWF_RAX, UWF_RBX,    UWF_RCX, UWF_RDX, UWF_RSI, UWF_RDI, UWF_RBP, UWF_RSP,
	UWF_RIP, UWF_EFLAGS, UWF_CS,  UWF_SS,  UWF_DS,	UWF_ES,	 UWF_FS,  UWF_GS,
	UWF_R8,	 UWF_R9,     UWF_R10, UWF_R11, UWF_R12, UWF_R13, UWF_R14, UWF_R15,
};

static const struct abi {
	const struct uwf_arch *arch;
	/** NULL where perf numbers them as the architecture does. */
	const uint8_t *regs;
	size_t reg_count;
} abis[] = {
	{&uwf_arch_x86_64, x86_64_regs, sizeof(x86_64_regs)},
	{&uwf_arch_aarch64, NULL, UWF_AARCH64_PC + 1},
};

struct import {
	struct uwf_capture *capture;
	struct uwf_origin origin;
	struct uwf_perf_header header;
	struct uwf_perf_records records;
	struct uwf_perf_queue queue;
	struct uwf_perf_spaces spaces;
	struct uwf_jit jit;
	uint64_t taken_count, unusable_count, lost_count;
};

static void import_deinit(struct import *import)
{
	uwf_jit_deinit(&import->jit);
	uwf_perf_spaces_deinit(&import->spaces);
	uwf_perf_queue_deinit(&import->queue);
	uwf_perf_records_deinit(&import->records);
	uwf_perf_header_deinit(&import->header);
}

/** A file that has lost its trailer does not name its machine. Only aarch64's pc has bit 32. */
static const struct abi *abi_of(const struct uwf_perf_header *header, uint64_t regs_mask)
{
	const struct uwf_arch *likely =
		regs_mask >> UWF_AARCH64_PC & 1 ? &uwf_arch_aarch64 : &uwf_arch_x86_64;
	const char *name = header->machine ? header->machine : likely->name;
	return UWF_FIND(item, abis, UWF_COUNT(abis), strcmp(item->arch->name, name) == 0);
}

static bool decode_regs(const struct abi *abi, const struct uwf_perf_event *event,
			struct uwf_regs *regs)
{
	struct uwf_reader values = event->sample.regs;
	for (size_t i = 0; i < abi->reg_count; i++)
		if (event->sample.regs_mask >> i & 1)
			uwf_regs_set(regs, abi->regs ? abi->regs[i] : (unsigned)i,
				     uwf_reader_u64(&values));
	return event->sample.abi == PERF_SAMPLE_REGS_ABI_64 &&
	       uwf_regs_has(regs, abi->arch->pc_reg) && uwf_regs_has(regs, abi->arch->sp_reg);
}

/** A dump runs on past the outermost frame, into the arguments and the environment. */
static void add_stack(struct uwf_snapshot *snapshot, struct uwf_perf_space *space,
		      struct uwf_reader dump)
{
	struct uwf_region stack = {{uwf_snapshot_sp(snapshot), dump.size}, dump.data};
	const struct uwf_mapping *mapping =
		uwf_layout_find_mapping(space->layout, stack.range.start);
	bool may_be_main = !mapping || strcmp(mapping->name, "[stack]") == 0;
	if (may_be_main && !space->initial_sp)
		space->initial_sp = uwf_initial_sp_find(stack);
	if (may_be_main && space->initial_sp && (mapping || stack.range.start <= space->initial_sp))
		stack.range.size = uwf_min(
			stack.range.size,
			uwf_range_between(stack.range.start, space->initial_sp + UWF_WORD_SIZE)
				.size);
	// Inside execve(), the registers are still the old program's and the memory is the new
	// one's.
	bool is_in_exec = !space->initial_sp &&
			  !uwf_layout_find_mapping(space->layout, uwf_snapshot_pc(snapshot));
	if (!may_be_main || !is_in_exec)
		uwf_memory_add(&snapshot->memory, stack.range, stack.bytes);
}

static struct uwf_error *take_sample(struct import *import, const struct uwf_perf_event *event)
{
	import->origin.event++;
	const struct abi *abi = abi_of(&import->header, event->sample.regs_mask);
	if (!abi)
		return uwf_error_hint(
			uwf_error_create("the profile is of an unsupported architecture"),
			"Import a profile that was recorded on x86-64 or aarch64.");
	if (!uwf_capture_wants(import->capture, SIGPROF, event->pid, event->tid))
		return NULL;
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = uwf_snapshot_create(abi->arch);
	if (!decode_regs(abi, event, &snapshot->regs)) {
		import->unusable_count++;
		return NULL;
	}
	struct uwf_perf_space *space;
	UWF_TRY(uwf_perf_spaces_get(&import->spaces, event->pid, &space));
	snapshot->signal = SIGPROF;
	snapshot->layout = uwf_layout_ref(space->layout);
	add_stack(snapshot, space, event->sample.stack);
	import->origin.pid = event->pid;
	import->origin.tid = event->tid;
	uwf_jit_capture(&import->jit, snapshot, NULL, (pid_t)event->pid);
	UWF_TRY(uwf_capture_add(import->capture, snapshot, &import->origin));
	import->capture->observer->progress("samples", ++import->taken_count, 0);
	return NULL;
}

static struct uwf_error *take_ready_events(struct import *import)
{
	while (!uwf_capture_is_done(import->capture)) {
		UWF_AUTO(uwf_freep)
		struct uwf_perf_event *event = uwf_perf_queue_take(&import->queue);
		if (!event)
			break;
		if (event->kind == UWF_PERF_SAMPLE)
			UWF_TRY(take_sample(import, event));
		else if (event->kind == UWF_PERF_LOST)
			import->lost_count += event->lost_count;
		else
			uwf_perf_spaces_apply(&import->spaces, event);
	}
	return NULL;
}

static struct uwf_error *take_records(struct import *import)
{
	struct uwf_perf_record record;
	while (!uwf_capture_is_done(import->capture) &&
	       uwf_perf_records_next(&import->records, &record)) {
		struct uwf_perf_event *event = NULL;
		if (record.type == FINISHED_ROUND)
			uwf_perf_queue_end_round(&import->queue, false);
		else if (uwf_perf_header_take(&import->header, record.type, record.misc,
					      record.body))
			continue;
		else if (!uwf_perf_event_decode(&import->header, &record, &event))
			import->records.damage = "damaged";
		else if (event)
			uwf_perf_queue_add(&import->queue, event);
		UWF_TRY(take_ready_events(import));
	}
	uwf_perf_queue_end_round(&import->queue, true);
	return take_ready_events(import);
}

static struct uwf_error *report_loss(const struct import *import)
{
	const char *damage = import->records.damage;
	uint64_t count = import->origin.event;
	if (import->header.unfinished)
		return uwf_error_hint(
			uwf_error_create("the profile is cut off after %" PRIu64
					 " sample%s: perf is still recording, or was killed",
					 count, uwf_plural(count)),
			"Let perf finish, or record again and end perf with SIGINT, not SIGKILL.");
	if (!damage && !import->header.cut_off)
		return NULL;
	return uwf_error_hint(uwf_error_create("the profile is %s after %" PRIu64
					       " sample%s, and the rest of it is lost",
					       damage ? damage : "cut off", UWF_COUNTED(count)),
			      "Copy the file again, or record it again.");
}

static struct uwf_error *report(const struct import *import)
{
	const struct uwf_observer *observer = import->capture->observer;
	if (import->lost_count)
		observer->notice("perf lost %" PRIu64
				 " record%s while recording, so some mappings may be missing",
				 import->lost_count, uwf_plural(import->lost_count));
	if (import->taken_count && import->unusable_count)
		observer->notice("leaving out %" PRIu64
				 " sample%s without the registers of a 64-bit program, such as "
				 "those of kernel threads",
				 import->unusable_count, uwf_plural(import->unusable_count));
	if (uwf_capture_is_done(import->capture))
		return NULL;
	UWF_TRY(report_loss(import));
	if (!import->taken_count && import->unusable_count)
		return uwf_error_hint(
			uwf_error_create("no sample has the registers of a 64-bit program"),
			RECORD_HINT);
	if (!import->taken_count)
		observer->notice(import->origin.event ? "no sample in %s passes the filter"
						      : "%s holds no samples",
				 import->origin.name);
	return NULL;
}

/** The first records hold process ids and times, which no other recording shares. */
static uint64_t run_of(int fd, struct uwf_range data)
{
	size_t size = uwf_min(data.size, RUN_PREFIX_SIZE);
	UWF_AUTO(uwf_freep) uint8_t *bytes = uwf_alloc(size, 1);
	struct uwf_id digest =
		uwf_digest(bytes, uwf_fd_read_at(fd, bytes, size, data.start) ? size : 0);
	return uwf_id_key(&digest);
}

struct uwf_error *uwf_perf_import_fd(struct uwf_capture *capture, int fd, const char *name)
{
	struct stat status;
	if (fstat(fd, &status) != 0)
		return uwf_error_from_errno("cannot examine it");
	UWF_AUTO(import_deinit)
	struct import import = {
		.capture = capture,
		.origin = {.source = "perf", .name = (char *)name},
		.records.fd = fd,
		.spaces.header = &import.header,
		.spaces.finder = {.capture = capture, .source_time = status.st_mtime},
		.spaces.placer.capture = capture,
		.jit.observer = capture->observer,
	};
	UWF_TRY(uwf_perf_header_init(&import.header, fd, (uint64_t)status.st_size));
	import.records.left = import.header.data;
	import.origin.run = run_of(fd, import.header.data);
	UWF_TRY(take_records(&import));
	return report(&import);
}

static bool recognizes(const char *path)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[sizeof(UWF_PERF_MAGIC) - 1];
	return uwf_fd_read_at(fd, magic, sizeof(magic), 0) &&
	       memcmp(magic, UWF_PERF_MAGIC, sizeof(magic)) == 0;
}

static struct uwf_error *import_path(struct uwf_capture *capture, const char *path)
{
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? uwf_error_from_errno("cannot open it")
		      : uwf_perf_import_fd(capture, fd, uwf_path_name(path));
}

const struct uwf_importer uwf_perf_importer = {
	.description = "a perf.data file from 'perf record --call-graph dwarf'",
	.recognizes = recognizes,
	.import = import_path,
};
