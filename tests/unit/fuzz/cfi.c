// The tables are those of this machine's C library, and libdw is the reference.
#include "corpus/elf.h"
#include "fuzz/mutations/cfa_grammar.h"
#include "fuzz/mutations/trampoline.h"
#include "fuzz/mutator.h"
#include "tests/unit/sample.h"

#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#define BIAS UINT64_C(0x10000000)

static Dl_info libc;

/** Its pc is in hsearch_r(). Code and tables have the same offsets in the file as in memory. */
static struct uwf_snapshot *snapshot_in_libc(void)
{
	assert_true(dladdr(dlsym(RTLD_NEXT, "getpid"), &libc));
	struct uwf_module *module;
	assert_succeeds(uwf_module_read_path(libc.dli_fname, &module));
	UWF_AUTO(uwf_elf_facts_deinit) struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, module);
	struct uwf_snapshot *snapshot = sample_snapshot(0);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	struct uwf_range range = {BIAS, uwf_page_ceil(module->size)};
	*UWF_APPEND(layout->placements, layout->placement_count) = (struct uwf_placement){
		.range = range,
		.module = module,
		.path = uwf_alloc_string(libc.dli_fname),
		.build_id = uwf_alloc_string(""),
		.bias = BIAS,
		.eh_frame_hdr_addr = BIAS + facts.eh_frame_hdr_addr,
		.eh_frame_addr = BIAS + facts.eh_frame_addr,
	};
	assert_true(uwf_layout_add_mapping(
		layout,
		&(struct uwf_mapping){range, 0, UWF_MAP_READ | UWF_MAP_EXEC | UWF_MAP_BACKED, 1,
				      "libc.so.6"}));
	uint64_t off = (uint64_t)dlsym(RTLD_NEXT, "hsearch_r") - (uint64_t)libc.dli_fbase;
	uwf_regs_set(&snapshot->regs, snapshot->arch->pc_reg, BIAS + off + 20);
	return snapshot;
}

static size_t row_size(const struct uwf_layout *layout, const struct uwf_cfi *cfi, uint64_t pc)
{
	struct uwf_range range = cfi->fde.instructions;
	return uwf_cfa_row_size(
		uwf_reader_slice(uwf_module_bytes_at(layout, range.start), 0, range.size),
		pc - cfi->function.start);
}

static void functions_and_rows_agree_with_libdw(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = snapshot_in_libc();
	const struct uwf_layout *layout = snapshot->layout;
	const struct uwf_module *module = layout->placements[1].module;
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory((char *)module->image, module->size);
	Dwarf_CFI *reference = dwarf_getcfi_elf(elf);
	size_t row_count = 0;
	for (uint64_t off = 0; off < module->size; off += 61) {
		struct uwf_cfi cfi;
		Dwarf_Frame *frame;
		bool found = uwf_cfi_find(layout, BIAS + off, &cfi);
		assert_int_equal(found, dwarf_cfi_addrframe(reference, off, &frame) == 0);
		if (!found)
			continue;
		Dwarf_Addr end;
		assert_int_equal(dwarf_frame_info(frame, NULL, &end, NULL), cfi.return_column);
		free(frame);
		size_t size = row_size(layout, &cfi, BIAS + off);
		assert_int_equal(row_size(layout, &cfi, BIAS + end - 1), size);
		if (uwf_range_has(cfi.function, BIAS + end)) {
			assert_true(row_size(layout, &cfi, BIAS + end) > size);
			row_count++;
		}
	}
	assert_true(row_count > 1000);
	dwarf_cfi_end(reference);
	elf_end(elf);
}

static void the_same_entry_is_found_without_a_table(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = snapshot_in_libc();
	uint64_t pc = uwf_snapshot_pc(snapshot);
	struct uwf_cfi indexed, scanned;
	assert_true(uwf_cfi_find(snapshot->layout, pc, &indexed));
	snapshot->layout->placements[1].eh_frame_hdr_addr = 0;
	assert_true(uwf_cfi_find(snapshot->layout, pc, &scanned));
	assert_int_equal(scanned.fde.range.start, indexed.fde.range.start);
	assert_int_equal(scanned.index.count, 0);
	assert_false(uwf_cfi_find(snapshot->layout, BIAS, &scanned));
}

static void the_trampoline_is_the_one_that_handlers_return_to(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = snapshot_in_libc();
	struct sigaction installed;
	signal(SIGUSR2, SIG_IGN);
	sigaction(SIGUSR2, NULL, &installed);
	assert_int_equal(uwf_trampoline_find(snapshot) - BIAS,
			 (uint64_t)installed.sa_restorer - (uint64_t)libc.dli_fbase);
}

static bool starts_in(struct uwf_range range, const struct uwf_edits *edits)
{
	return uwf_range_has((struct uwf_range){range.start, range.size + 1},
			     edits->items[0].where);
}

/** Applies a corruption to no edits, and keeps those of them that write memory. */
static void corrupt_memory(const struct uwf_subject *subject, size_t corruption)
{
	struct uwf_edits *edits = subject->edits;
	uwf_corrupt(subject, corruption);
	for (size_t i = edits->count; i--;) {
		assert_true(uwf_edit_is_valid(&edits->items[i], subject->snapshot->arch));
		assert_int_equal(edits->items[i].class, UWF_CLASS_CORRUPT);
		if (edits->items[i].kind != UWF_EDIT_MEM)
			uwf_edits_remove(edits, i);
	}
}

static void corruptions_aim_at_the_walk_and_are_graded_corrupt(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = snapshot_in_libc();
	UWF_AUTO(uwf_aim_deinit) struct uwf_aim aim = {0};
	uwf_aim_guess(&aim, snapshot);
	struct uwf_cfi cfi;
	assert_true(uwf_cfi_find(snapshot->layout, uwf_snapshot_pc(snapshot), &cfi));
	const struct uwf_range places[] = {cfi.fde.range,
					   cfi.cie.range,
					   {cfi.index.items[0].range.start, 12},
					   {cfi.index.items[cfi.index.count - 2].range.start, 8},
					   snapshot->memory.regions[0].range};
	size_t hits[UWF_COUNT(places) + 1] = {0};
	struct uwf_random random = {1};
	for (size_t round = 0; round < 20000; round++) {
		struct uwf_edits edits = {0};
		corrupt_memory(&(struct uwf_subject){snapshot, &aim, &edits, &random},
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
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = snapshot_in_libc();
	const struct uwf_placement *placement = &snapshot->layout->placements[1];
	uint8_t *image = placement->module->image;
	UWF_AUTO(uwf_freep) uint8_t *sound = uwf_alloc_copy(image, placement->range.size);
	UWF_AUTO(uwf_aim_deinit) struct uwf_aim aim = {0};
	uwf_aim_guess(&aim, snapshot);
	struct uwf_random random = {1};
	for (size_t round = 0; round < 4000; round++) {
		struct uwf_edits damage = {0}, edits = {0};
		corrupt_memory(&(struct uwf_subject){snapshot, &aim, &damage, &random},
			       uwf_corruption_choose(&random));
		for (size_t i = 0; i < damage.count; i++)
			uwf_edit_apply(&damage.items[i], placement->range, image);
		corrupt_memory(&(struct uwf_subject){snapshot, &aim, &edits, &random},
			       uwf_corruption_choose(&random));
		for (size_t i = 0; i < edits.count; i++)
			assert_non_null(uwf_layout_find_mapping(
				snapshot->layout, edits.items[i].where + edits.items[i].size - 1));
		for (size_t i = 0; i < damage.count; i++)
			for (uint64_t j = 0, off = damage.items[i].where - BIAS;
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
		struct uwf_draft draft = {0};
		uwf_draft_put_leb(&draft, value, is_signed);
		struct uwf_reader reader = uwf_reader_over(draft.bytes, draft.size);
		assert_int_equal(uwf_leb_read(&reader, is_signed), value);
		assert_false(reader.failed || reader.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_and_rows_agree_with_libdw),
		cmocka_unit_test(the_same_entry_is_found_without_a_table),
		cmocka_unit_test(the_trampoline_is_the_one_that_handlers_return_to),
		cmocka_unit_test(corruptions_aim_at_the_walk_and_are_graded_corrupt),
		cmocka_unit_test(damaged_tables_give_only_edits_inside_their_mapping),
		cmocka_unit_test(numbers_survive_leb128),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
