// The tables are those of this machine's C library.
#include "fuzz/mutations/corrupt/cfa_grammar.h"
#include "fuzz/mutations/mutator.h"
#include "fuzz/mutations/trampoline.h"
#include "tests/unit/sample.h"

#include <dlfcn.h>
#include <stdlib.h>

static void the_trampoline_is_the_one_that_handlers_return_to(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_in_libc();
	struct sigaction installed;
	Dl_info libc;
	assert_true(dladdr(dlsym(RTLD_NEXT, "getpid"), &libc));
	signal(SIGUSR2, SIG_IGN);
	sigaction(SIGUSR2, NULL, &installed);
	assert_int_equal(uwf_trampoline_find(snapshot) - SAMPLE_LIBC,
			 (uint64_t)installed.sa_restorer - (uint64_t)libc.dli_fbase);
}

static bool starts_in(struct uwf_range range, const struct uwf_edits *edits)
{
	return uwf_range_has((struct uwf_range){range.start, range.size + 1},
			     edits->items[0].where);
}

/** Applies a corruption to no edits, and keeps those of them that write memory. */
static void corrupt_memory(const struct uwf_mutant *mutant, size_t corruption)
{
	struct uwf_edits *edits = mutant->edits;
	uwf_corrupt(mutant, corruption);
	for (size_t i = edits->count; i--;) {
		assert_true(uwf_edit_is_valid(&edits->items[i], mutant->snapshot->arch));
		assert_int_equal(edits->items[i].class, UWF_CLASS_CORRUPT);
		if (edits->items[i].kind != UWF_EDIT_MEM)
			uwf_edits_remove(edits, i);
	}
}

static void corruptions_aim_at_the_walk_and_are_graded_corrupt(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_in_libc();
	UWF_AUTO(uwf_aim_deinit) struct uwf_aim aim = {0};
	uwf_aim_guess(&aim, snapshot);
	struct uwf_cfi cfi;
	assert_true(uwf_cfi_find(snapshot, uwf_snapshot_pc(snapshot), &cfi));
	const struct uwf_range places[] = {cfi.fde.range,
					   cfi.cie.range,
					   {cfi.index.items[0].range.start, 12},
					   {cfi.index.items[cfi.index.count - 2].range.start, 8},
					   snapshot->memory.regions[0].range};
	size_t hits[UWF_COUNT(places) + 1] = {0};
	struct uwf_random random = {1};
	for (size_t round = 0; round < 20000; round++) {
		struct uwf_edits edits = {0};
		corrupt_memory(&(struct uwf_mutant){snapshot, &aim, &edits, &random},
			       round % UWF_CORRUPTION_COUNT);
		size_t place = 0;
		while (edits.count && place < UWF_COUNT(places) &&
		       !starts_in(places[place], &edits))
			place++;
		hits[place] += edits.count != 0;
	}
	for (size_t i = 0; i < UWF_COUNT(hits); i++)
		assert_int_equal(hits[i] != 0, i < UWF_COUNT(places));
}

/** Each corruption becomes the module's own bytes, for the next ones to parse. */
static void damaged_tables_give_only_edits_inside_their_mapping(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_in_libc();
	const struct uwf_placement *placement = &snapshot->layout->placements[1];
	uint8_t *image = placement->module->image;
	UWF_AUTO(uwf_freep) uint8_t *sound = uwf_alloc_copy(image, placement->range.size);
	UWF_AUTO(uwf_aim_deinit) struct uwf_aim aim = {0};
	uwf_aim_guess(&aim, snapshot);
	struct uwf_random random = {1};
	for (size_t round = 0; round < 4000; round++) {
		struct uwf_edits damage = {0}, edits = {0};
		corrupt_memory(&(struct uwf_mutant){snapshot, &aim, &damage, &random},
			       uwf_corruption_choose(&random));
		for (size_t i = 0; i < damage.count; i++)
			uwf_edit_apply(&damage.items[i], placement->range, image);
		corrupt_memory(&(struct uwf_mutant){snapshot, &aim, &edits, &random},
			       uwf_corruption_choose(&random));
		for (size_t i = 0; i < edits.count; i++)
			assert_non_null(uwf_layout_find_mapping(
				snapshot->layout, edits.items[i].where + edits.items[i].size - 1));
		for (size_t i = 0; i < damage.count; i++)
			for (uint64_t j = 0, off = damage.items[i].where - SAMPLE_LIBC;
			     j < damage.items[i].size && off < placement->range.size; j++, off++)
				image[off] = sound[off];
	}
}

static void numbers_survive_leb128(void **state)
{
	(void)state;
	for (unsigned round = 0; round < 64 * 8; round++) {
		uint64_t value = (UINT64_C(1) << round / 8) - round % 2;
		bool is_signed = round & 2;
		value = round & 4 ? -value : value;
		struct uwf_bytecode bytecode = {0};
		uwf_bytecode_put_leb(&bytecode, value, is_signed);
		UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_snapshot(0);
		uwf_memory_add(&snapshot->memory, (struct uwf_range){SAMPLE_STACK, bytecode.size},
			       bytecode.bytes);
		struct uwf_cfi_cursor cursor = {snapshot, SAMPLE_STACK, .end_addr = UINT64_MAX};
		assert_int_equal(uwf_cfi_read_leb(&cursor, is_signed), value);
		assert_int_equal(cursor.addr, SAMPLE_STACK + bytecode.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {

		cmocka_unit_test(the_trampoline_is_the_one_that_handlers_return_to),
		cmocka_unit_test(corruptions_aim_at_the_walk_and_are_graded_corrupt),
		cmocka_unit_test(damaged_tables_give_only_edits_inside_their_mapping),
		cmocka_unit_test(numbers_survive_leb128),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
