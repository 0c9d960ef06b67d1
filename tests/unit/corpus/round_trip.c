// Seeded, random cases come out of a file or a pack with every field as it went in.
#include "base/random.h"
#include "corpus/case_file.h"
#include "corpus/corpus.h"
#include "corpus/digest.h"
#include "corpus/writer.h"
#include "tests/unit/sample.h"

#include <string.h>

enum { SEED_COUNT = 150 };

static struct uwf_random generator;

static uint64_t below(uint64_t limit)
{
	return uwf_random_below(&generator, limit);
}

// Of any magnitude, and often at an edge.
static uint64_t number(void)
{
	uint64_t value = uwf_random_next(&generator) >> below(64);
	return below(4) ? value : ~value;
}

static void fill(uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[i] = (uint8_t)below(256);
}

static char *text(void)
{
	size_t length = 1 + below(40);
	char *made = uwf_alloc(length + 1, 1);
	for (size_t i = 0; i < length; i++)
		made[i] = (char)(1 + below(255));
	return made;
}

// Each lies above the last, with a gap.
static struct uwf_range next_range(uint64_t *end, uint64_t unit)
{
	struct uwf_range range = {*end + unit * (1 + below(UINT64_C(1) << below(44))),
				  unit * (1 + below(unit == 1 ? 300 : 4))};
	*end = uwf_range_end(range);
	return range;
}

static void make_memory(struct uwf_memory *memory)
{
	uint8_t bytes[300];
	for (uint64_t left = below(5), end = 0; left; left--) {
		fill(bytes, sizeof(bytes));
		uwf_memory_add(memory, next_range(&end, 1), bytes);
	}
}

static struct uwf_placement make_placement(struct uwf_range range)
{
	struct uwf_module *module = uwf_module_create(range.size);
	for (uint64_t off = 0; off < range.size; off += UWF_PAGE_SIZE) {
		if (off && below(2))
			continue;
		fill(module->image + off, 64);
		uwf_module_keep(module, (struct uwf_range){off, UWF_PAGE_SIZE});
	}
	uwf_module_seal(module);
	struct uwf_placement placement = {
		.range = range, .module_id = module->id, .module = module};
	placement.path = text();
	placement.build_id = text();
	placement.bias = number();
	placement.phdr_addr = number();
	placement.eh_frame_hdr_addr = number();
	placement.eh_frame_addr = number();
	placement.phdr_count = (uint16_t)number();
	return placement;
}

static struct uwf_layout *make_layout(void)
{
	struct uwf_layout *layout = uwf_layout_create();
	uint64_t end = 0;
	layout->partial = below(2);
	layout->stack_growth = next_range(&end, UWF_PAGE_SIZE);
	for (uint64_t left = below(8); left; left--) {
		UWF_AUTO(uwf_freep) char *name = text();
		struct uwf_mapping mapping = {next_range(&end, UWF_PAGE_SIZE), 0,
					      (uint32_t)below(UWF_MAP_BACKED), UWF_NO_PLACEMENT,
					      name};
		if (below(2)) {
			mapping.placement = (uint32_t)layout->placement_count;
			mapping.flags |= UWF_MAP_BACKED;
			*UWF_APPEND(layout->placements, layout->placement_count) =
				make_placement(mapping.range);
		} else {
			mapping.file_off = UWF_PAGE_SIZE * below(UINT32_MAX);
		}
		assert_true(uwf_layout_add_mapping(layout, &mapping));
	}
	make_memory(&layout->memory);
	uwf_layout_seal(layout);
	return layout;
}

static struct uwf_snapshot *make_snapshot(void)
{
	struct uwf_snapshot *made =
		uwf_snapshot_create(below(2) ? &uwf_arch_x86_64 : &uwf_arch_aarch64);
	uint64_t end = 0;
	made->layout = make_layout();
	for (uint64_t left = 1 + below(60); left; left--) {
		struct uwf_regs *regs = below(8) ? &made->regs : &made->delivered_regs;
		unsigned reg = (unsigned)below(made->arch->reg_count);
		uwf_regs_set(regs, reg, number());
	}
	made->signal = (uint32_t)below(65);
	made->has_siginfo = below(2);
	fill(made->siginfo, made->has_siginfo ? UWF_SIGINFO_SIZE : 0);
	made->knows_signal_stack = below(2);
	if (made->knows_signal_stack && below(2))
		made->signal_stack = next_range(&end, 1);
	size_t size = below(2) * below(3000);
	fill(uwf_bytes_extend(&made->xstate, size), size);
	for (uint64_t left = below(4); left; left--) {
		UWF_AUTO(uwf_freep) char *name = text();
		assert_true(uwf_code_names_add(&made->code_names, next_range(&end, 1), name));
		*UWF_APPEND(made->true_frames, made->true_frame_count) =
			(struct uwf_true_frame){number(), end, left % 2};
	}
	make_memory(&made->memory);
	uwf_snapshot_seal(made);
	return made;
}

static struct uwf_case *make_case(uint64_t seed)
{
	generator.state = seed;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = make_snapshot();
	struct uwf_case *kase = uwf_case_create(snapshot);
	for (uint64_t left = below(150); left; left--) {
		struct uwf_edit edit = {.kind = (uint8_t)(1 + below(UWF_EDIT_UNLOAD))};
		edit.class = (uint8_t)number();
		edit.size = (uint8_t)(1 + below(UWF_WORD_SIZE));
		edit.where = number();
		edit.value = number();
		if (uwf_edit_is_valid(&edit, snapshot->arch))
			uwf_edits_put(&kase->edits, edit);
	}
	for (uint64_t event = 0, count = 1 + below(3); event < count; event++) {
		UWF_AUTO(uwf_freep) char *name = text();
		uwf_origins_add(&kase->origins,
				&(struct uwf_origin){name, name, seed, event, (uint32_t)number(),
						     UINT32_MAX, NULL});
	}
	return kase;
}

#define SAME(field) assert_memory_equal(&made->field, &read->field, sizeof(made->field))
#define SAME_TEXT(field) assert_string_equal(made->field, read->field)

static void compare_memory(const struct uwf_memory *made, const struct uwf_memory *read)
{
	SAME(count);
	for (size_t i = 0; i < made->count; i++) {
		SAME(regions[i].range);
		assert_memory_equal(made->regions[i].bytes, read->regions[i].bytes,
				    made->regions[i].range.size);
	}
}

static void compare_placements(const struct uwf_placement *made, const struct uwf_placement *read)
{
	SAME(range), SAME(module_id), SAME(bias), SAME(phdr_addr), SAME(phdr_count);
	SAME(eh_frame_hdr_addr), SAME(eh_frame_addr), SAME_TEXT(path), SAME_TEXT(build_id);
	SAME(module->size), SAME(module->extent_count);
	for (size_t i = 0; i < made->module->extent_count; i++)
		SAME(module->extents[i]);
	assert_memory_equal(made->module->image, read->module->image, made->module->size);
}

static void compare_layouts(const struct uwf_layout *made, const struct uwf_layout *read)
{
	SAME(id), SAME(partial), SAME(stack_growth), SAME(mapping_count), SAME(placement_count);
	for (size_t i = 0; i < made->mapping_count; i++) {
		SAME(mappings[i].range), SAME(mappings[i].file_off), SAME(mappings[i].flags);
		SAME(mappings[i].placement), SAME_TEXT(mappings[i].name);
	}
	for (size_t i = 0; i < made->placement_count; i++)
		compare_placements(&made->placements[i], &read->placements[i]);
	compare_memory(&made->memory, &read->memory);
}

static void compare_snapshots(const struct uwf_snapshot *made, const struct uwf_snapshot *read)
{
	SAME(id), SAME(arch->machine), SAME(regs), SAME(delivered_regs), SAME(signal);
	SAME(has_siginfo), SAME(siginfo), SAME(knows_signal_stack), SAME(signal_stack);
	SAME(xstate.size), SAME(true_frame_count), SAME(code_names.count);
	for (size_t i = 0; i < made->xstate.size; i++)
		SAME(xstate.data[i]);
	for (size_t i = 0; i < made->true_frame_count; i++) {
		SAME(true_frames[i].pc), SAME(true_frames[i].sp), SAME(true_frames[i].interrupted);
		SAME(code_names.items[i].range), SAME_TEXT(code_names.items[i].name);
	}
	compare_memory(&made->memory, &read->memory);
	compare_layouts(made->layout, read->layout);
}

static void compare_cases(const struct uwf_case *made, const struct uwf_case *read)
{
	compare_snapshots(made->snapshot, read->snapshot);
	SAME(edits.count), SAME(origins.count);
	for (size_t i = 0; i < made->edits.count; i++) {
		SAME(edits.items[i].kind), SAME(edits.items[i].class), SAME(edits.items[i].size);
		SAME(edits.items[i].where), SAME(edits.items[i].value);
	}
	for (size_t i = 0; i < made->origins.count; i++) {
		SAME_TEXT(origins.items[i].source), SAME_TEXT(origins.items[i].name);
		SAME(origins.items[i].run), SAME(origins.items[i].event);
		SAME(origins.items[i].pid), SAME(origins.items[i].tid);
	}
}

static void through_a_case_file(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *made = make_case(seed);
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *read = NULL;
		assert_succeeds(uwf_case_save(made, "case.uwf"));
		assert_succeeds(uwf_case_load("case.uwf", &read));
		compare_cases(made, read);
	}
}

static void through_a_corpus(void **state)
{
	(void)state;
	UWF_AUTO(uwf_writer_deinit) struct uwf_writer writer = {.corpus_path = "corpus"};
	for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *made = make_case(seed);
		assert_succeeds(uwf_writer_add(&writer, made));
		if (seed % 20 == 0)
			assert_succeeds(uwf_writer_flush(&writer));
	}
	assert_succeeds(uwf_writer_flush(&writer));
	UWF_AUTO(uwf_corpus_closep) struct uwf_corpus *corpus = NULL;
	assert_succeeds(uwf_corpus_open("corpus", &sample_observer, &corpus));
	for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *made = make_case(seed);
		UWF_AUTO(uwf_case_destroyp) struct uwf_case *read = NULL;
		assert_succeeds(
			uwf_corpus_find(corpus, uwf_id_format(&made->snapshot->id).text, &read));
		assert_true(uwf_corpus_load_modules(corpus, read));
		made->edits.count = 0;
		compare_cases(made, read);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(through_a_case_file),
		cmocka_unit_test(through_a_corpus),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
