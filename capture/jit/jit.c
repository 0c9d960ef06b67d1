#include "capture/jit/jit.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
	REFERENCES_MAX = 1 << 16,
	// Unwinders without CFI read the prologue near pc, and the call before a return address.
	PC_CODE_RADIUS = 1024,
	RETURN_CODE_RADIUS = 32,
	FUNCTION_HEAD_SIZE = 64,
};

/** A byte of JIT code that a register or a stack points at, or just past, as after a call. */
struct reference {
	struct uwf_range range;
	const struct uwf_jit_function *function;
	/** A more exact source has named it. */
	bool is_settled;
	bool is_ambiguous;
};

struct references {
	struct reference *items;
	size_t count;
};

void uwf_jit_deinit(struct uwf_jit *jit)
{
	UWF_EACH(runtime, jit->runtimes, jit->runtime_count)
		uwf_jit_runtime_deinit(runtime);
	free(jit->runtimes);
}

static void references_deinit(struct references *references)
{
	free(references->items);
}

static struct uwf_jit_runtime *find_runtime(const struct uwf_jit *jit, pid_t pid)
{
	return UWF_FIND(item, jit->runtimes, jit->runtime_count, item->pid == pid);
}

struct uwf_jit_runtime *uwf_jit_learn_runtime(struct uwf_jit *jit, pid_t pid)
{
	struct uwf_jit_runtime *runtime = find_runtime(jit, pid);
	if (runtime && !uwf_jit_runtime_is_replaced(runtime))
		return runtime;
	if (runtime)
		uwf_jit_runtime_deinit(runtime);
	else
		runtime = UWF_APPEND(jit->runtimes, jit->runtime_count);
	uwf_jit_runtime_init(runtime, pid, jit->is_live);
	return runtime;
}

bool uwf_jit_is_generated(const struct uwf_mapping *mapping)
{
	// The kernel's own pages have names in brackets.
	return mapping && mapping->flags & UWF_MAP_EXEC && mapping->placement == UWF_NO_PLACEMENT &&
	       (*mapping->name != '[' || uwf_text_starts(mapping->name, "[anon"));
}

/** A stack is executable in some programs. */
static bool is_jit_code(const struct uwf_snapshot *snapshot, const struct uwf_mapping *mapping)
{
	return uwf_jit_is_generated(mapping) &&
	       !uwf_range_has(mapping->range, uwf_snapshot_sp(snapshot));
}

static bool has_jit_code(const struct uwf_snapshot *snapshot)
{
	return UWF_FIND(item, snapshot->layout->mappings, snapshot->layout->mapping_count,
			is_jit_code(snapshot, item));
}

static void refer(struct references *references, const struct uwf_snapshot *snapshot, uint64_t addr)
{
	if (references->count >= REFERENCES_MAX || !addr ||
	    !is_jit_code(snapshot, uwf_layout_find_mapping(snapshot->layout, addr)))
		return;
	UWF_APPEND(references->items, references->count)->range = (struct uwf_range){addr, 1};
	UWF_APPEND(references->items, references->count)->range = (struct uwf_range){addr - 1, 1};
}

static void find_references(const struct uwf_snapshot *snapshot, struct references *references)
{
	refer(references, snapshot, uwf_snapshot_pc(snapshot));
	for (unsigned reg = 0; reg < snapshot->arch->dwarf_reg_count; reg++)
		refer(references, snapshot, snapshot->regs.value[reg]);
	UWF_EACH(region, snapshot->memory.regions, snapshot->memory.count) {
		if (is_jit_code(snapshot,
				uwf_layout_find_mapping(snapshot->layout, region->range.start)))
			continue;
		for (uint64_t off = -region->range.start % UWF_WORD_SIZE;
		     off + UWF_WORD_SIZE <= region->range.size; off += UWF_WORD_SIZE)
			refer(references, snapshot,
			      uwf_le_load(region->bytes + off, UWF_WORD_SIZE));
	}
	UWF_SORT(references->items, references->count, uwf_range_compare);
	size_t kept_count = 0;
	for (size_t i = 0; i < references->count; i++)
		if (!i || references->items[i].range.start !=
				  references->items[kept_count - 1].range.start)
			references->items[kept_count++] = references->items[i];
	references->count = kept_count;
}

enum likeness { UNCHECKED, ALIKE, UNLIKE };

/** Runtimes patch calls and entry points in place, so most of the bytes is enough. */
static enum likeness compare_code(const struct uwf_jit_function *function,
				  const struct uwf_process *process)
{
	uint8_t now[UWF_JIT_HEAD_SIZE];
	size_t size = function->head_size, same_count = 0;
	if (!size || !process ||
	    process->read(process->context, function->range.start, now, size) != size)
		return UNCHECKED;
	for (size_t i = 0; i < size; i++)
		same_count += now[i] == function->head[i];
	return 4 * same_count >= 3 * size ? ALIKE : UNLIKE;
}

/** For a live process, the latest entry is right. For a recording, it may be too new. */
static void match(struct references *references, const struct uwf_jit_function *function,
		  const struct uwf_process *process, bool is_live)
{
	size_t first = uwf_range_search(references->items, references->count,
					sizeof(*references->items), function->range.start);
	for (size_t i = first; i < references->count &&
			       uwf_range_has(function->range, references->items[i].range.start);
	     i++) {
		struct reference *reference = &references->items[i];
		if (i == first && compare_code(function, process) == UNLIKE)
			return;
		if (reference->is_settled)
			continue;
		reference->is_ambiguous |= !is_live && reference->function &&
					   strcmp(reference->function->name, function->name) != 0;
		reference->function = function;
	}
}

static void match_all(struct references *references, const struct uwf_jit_function *functions,
		      size_t count, const struct uwf_process *process, bool is_live)
{
	UWF_EACH(function, functions, count)
		match(references, function, process, is_live);
	UWF_EACH(reference, references->items, references->count)
		reference->is_settled = reference->function;
}

/** A function that covers an address named by another was replaced, and is skipped. */
static void store_names(struct uwf_code_names *names, const struct references *references)
{
	const struct reference *items = references->items;
	for (size_t i = 0, next; i < references->count; i = next) {
		const struct uwf_jit_function *function = items[i].function;
		bool is_sure = function &&
			       !(i && uwf_range_has(function->range, items[i - 1].range.start));
		for (next = i; next < references->count && items[next].function == function; next++)
			is_sure &= !items[next].is_ambiguous;
		if (is_sure && !(next < references->count &&
				 uwf_range_has(function->range, items[next].range.start)))
			uwf_code_names_add(names, function->range, function->name);
	}
}

/** Names that the snapshot already has come first, then the jitdump's, then the perf map's. */
static void name_references(struct uwf_jit *jit, struct references *references,
			    struct uwf_snapshot *snapshot, const struct uwf_process *process,
			    pid_t pid)
{
	UWF_AUTO(uwf_code_names_deinit) struct uwf_code_names earlier = snapshot->code_names;
	UWF_AUTO(uwf_freep)
	struct uwf_jit_function *known = uwf_alloc(earlier.count, sizeof(*known));
	for (size_t i = 0; i < earlier.count; i++)
		known[i] = (struct uwf_jit_function){.range = earlier.items[i].range,
						     .name = earlier.items[i].name};
	match_all(references, known, earlier.count, NULL, false);
	struct uwf_jit_runtime *runtime = uwf_jit_learn_runtime(jit, pid);
	for (enum uwf_jit_format format = 0; format < UWF_JIT_FORMAT_COUNT; format++) {
		const struct uwf_jit_listing *listing =
			uwf_jit_runtime_listing(runtime, format, snapshot->layout, jit->observer);
		if (listing)
			match_all(references, listing->functions, listing->count, process,
				  jit->is_live && process);
	}
	snapshot->code_names = (struct uwf_code_names){0};
	store_names(&snapshot->code_names, references);
}

static void keep_code(struct uwf_snapshot *snapshot, const struct uwf_process *process,
		      uint64_t addr, uint64_t before_size, uint64_t after_size)
{
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(snapshot->layout, addr);
	if (!is_jit_code(snapshot, mapping))
		return;
	uint8_t code[2 * PC_CODE_RADIUS];
	struct uwf_range range = uwf_range_overlap(
		mapping->range,
		(struct uwf_range){addr - uwf_min(addr, before_size), before_size + after_size});
	range.size = process->read(process->context, range.start, code, range.size);
	uwf_memory_add(&snapshot->memory, range, code);
}

void uwf_jit_capture(struct uwf_jit *jit, struct uwf_snapshot *snapshot,
		     const struct uwf_process *process, pid_t pid)
{
	UWF_AUTO(references_deinit) struct references references = {0};
	if (has_jit_code(snapshot))
		find_references(snapshot, &references);
	if (!references.count)
		return;
	name_references(jit, &references, snapshot, process, pid);
	if (!process)
		return;
	keep_code(snapshot, process, uwf_snapshot_pc(snapshot), PC_CODE_RADIUS, PC_CODE_RADIUS);
	UWF_EACH(reference, references.items, references.count)
		keep_code(snapshot, process, reference->range.start, RETURN_CODE_RADIUS,
			  RETURN_CODE_RADIUS);
	UWF_EACH(code_name, snapshot->code_names.items, snapshot->code_names.count)
		keep_code(snapshot, process, code_name->range.start, 0, FUNCTION_HEAD_SIZE);
}

bool uwf_jit_names_come_at_exit(const struct uwf_jit *jit, const struct uwf_snapshot *snapshot,
				pid_t pid)
{
	const struct uwf_jit_runtime *runtime = find_runtime(jit, pid);
	// V8 keeps the end of its jitdump in a buffer.
	if (!runtime || !(runtime->lists_at_exit ||
			  (runtime->has_dump && !runtime->listings[UWF_JIT_PERF_MAP].count)))
		return false;
	UWF_AUTO(references_deinit) struct references references = {0};
	find_references(snapshot, &references);
	for (size_t i = 1; i < references.count; i++) {
		uint64_t addr = references.items[i].range.start;
		if (references.items[i - 1].range.start == addr - 1 &&
		    !uwf_code_names_find(&snapshot->code_names, addr) &&
		    !uwf_code_names_find(&snapshot->code_names, addr - 1))
			return true;
	}
	return false;
}
