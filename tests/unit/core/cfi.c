#include "core/cfi/rules.h"
#include "tests/unit/sample.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

static void assert_rule_is_libdws(const struct uwf_cfi_rule *rule, Dwarf_Frame *frame, int reg)
{
	Dwarf_Op room[3], *ops;
	size_t count;
	assert_int_equal(dwarf_frame_register(frame, reg, room, &ops, &count), 0);
	if (rule->kind == UWF_RULE_AT_OFFSET) {
		assert_int_equal(ops[0].atom, DW_OP_call_frame_cfa);
		assert_int_equal(count == 2 ? ops[1].number : 0, rule->offset);
	} else if (rule->kind == UWF_RULE_REGISTER) {
		assert_int_equal(ops[0].atom, DW_OP_regx);
		assert_int_equal(ops[0].number, rule->reg);
	} else {
		// libdw gives sp the ABI's rule where the tables have none.
		assert_true((count > 0) == (rule->kind > UWF_RULE_SAME_VALUE) || reg == 7 ||
			    reg == 31);
	}
}

static void every_rule_of_libc_agrees_with_libdw(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_in_libc();
	const struct uwf_module *module = snapshot->layout->placements[1].module;
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory((char *)module->image, module->size);
	Dwarf_CFI *reference = dwarf_getcfi_elf(elf);
	size_t row_count = 0, expression_count = 0;
	for (uint64_t off = 0; off < module->size;) {
		struct uwf_cfi cfi;
		struct uwf_cfi_row row;
		Dwarf_Frame *frame;
		bool found = uwf_cfi_find(snapshot, SAMPLE_LIBC + off, &cfi);
		assert_int_equal(found, dwarf_cfi_addrframe(reference, off, &frame) == 0);
		if (!found) {
			off += 8 - off % 8;
			continue;
		}
		assert_true(uwf_cfi_row_find(snapshot, &cfi, &row));
		assert_true(uwf_range_has(row.range, SAMPLE_LIBC + off));
		Dwarf_Addr end;
		bool is_signal_frame;
		assert_int_equal(dwarf_frame_info(frame, NULL, &end, &is_signal_frame),
				 cfi.return_column);
		assert_int_equal(uwf_range_end(row.range), SAMPLE_LIBC + end);
		assert_int_equal(cfi.is_signal_frame, is_signal_frame);
		Dwarf_Op *ops;
		size_t count;
		assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
		assert_int_equal(row.rules.cfa.kind, ops[0].atom == DW_OP_bregx
							     ? UWF_RULE_REGISTER
							     : UWF_RULE_IS_EXPRESSION);
		if (ops[0].atom == DW_OP_bregx) {
			assert_int_equal(row.rules.cfa.reg, ops[0].number);
			assert_int_equal(row.rules.cfa.offset, ops[0].number2);
		}
		for (unsigned reg = 0; reg < snapshot->arch->dwarf_reg_count; reg++)
			assert_rule_is_libdws(&row.rules.regs[reg], frame, (int)reg);
		free(frame);
		expression_count += row.rules.cfa.kind == UWF_RULE_IS_EXPRESSION;
		row_count++;
		off = end;
	}
	assert_true(row_count > 10000 && expression_count > 0);
	dwarf_cfi_end(reference);
	elf_end(elf);
}

static void the_same_entry_is_found_without_a_table(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *snapshot = sample_in_libc();
	uint64_t pc = uwf_snapshot_pc(snapshot);
	struct uwf_cfi indexed, scanned;
	assert_true(uwf_cfi_find(snapshot, pc, &indexed));
	snapshot->layout->placements[1].eh_frame_hdr_addr = 0;
	assert_true(uwf_cfi_find(snapshot, pc, &scanned));
	assert_int_equal(scanned.fde.range.start, indexed.fde.range.start);
	assert_int_equal(scanned.index.count, 0);
	assert_false(uwf_cfi_find(snapshot, SAMPLE_LIBC, &scanned));
}

// Made-up tables, low enough for two-byte addresses. The function lies after them.
enum { HEADER = 0x1000, FRAMES = 0x1100, SLOT = 0x1200, FUNCTION = 0x2000, FUNCTION_SIZE = 0x40 };

static void put_pointer(struct uwf_bytes *out, uint64_t start, uint8_t encoding, uint64_t value,
			uint64_t data_addr)
{
	while ((encoding & 0x70) == DW_EH_PE_aligned && out->size % 8)
		uwf_bytes_put_u8(out, 0xee);
	value = encoding & DW_EH_PE_indirect ? SLOT : value;
	value -= (encoding & 0x70) == DW_EH_PE_pcrel ? start + out->size : 0;
	value -= (encoding & 0x70) == DW_EH_PE_datarel ? data_addr : 0;
	size_t size = (size_t[]){8, 0, 2, 4, 8}[encoding & 7];
	if (size)
		uwf_le_store(uwf_bytes_extend(out, size), value, size);
	else
		uwf_bytes_put(out,
			      (uint8_t[]){(uint8_t)(0x80 | value), (uint8_t)(0x80 | value >> 7),
					  value >> 14 & 0x7f},
			      3);
}

/** One function that pushes rbp in its first byte. A @row_encoding of DW_EH_PE_omit is no index. */
static struct uwf_snapshot *tables(uint8_t encoding, uint8_t row_encoding, bool is_long)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes frames = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes header = {0};
	const uint8_t cie[] = {18,  0,	      0,
			       0,   0,	      0,
			       0,   0,	      1,
			       'z', 'R',      0,
			       1,   0x78,     16,
			       1,   encoding, DW_CFA_def_cfa,
			       7,   8,	      DW_CFA_offset | 16,
			       1};
	uwf_bytes_put(&frames, cie, sizeof(cie));
	if (is_long)
		uwf_bytes_put_u32(&frames, UINT32_MAX);
	size_t length_off = frames.size, length_size = is_long ? 8 : 4;
	uwf_bytes_extend(&frames, length_size);
	uwf_bytes_put_u32(&frames, (uint32_t)frames.size);
	put_pointer(&frames, FRAMES, encoding, FUNCTION, 0);
	put_pointer(&frames, FRAMES, encoding & 0x0f, FUNCTION_SIZE, 0);
	const uint8_t rest[] = {0,  DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset,
				16, DW_CFA_offset | 6,	    2};
	uwf_bytes_put(&frames, rest, sizeof(rest));
	uwf_le_store(frames.data + length_off, frames.size - length_off - length_size, length_size);
	uwf_bytes_put_u32(&frames, 0);

	bool has_index = row_encoding != DW_EH_PE_omit;
	uwf_bytes_put(&header,
		      (uint8_t[]){1, DW_EH_PE_udata4, has_index ? DW_EH_PE_udata4 : DW_EH_PE_omit,
				  row_encoding},
		      4);
	uwf_bytes_put_u32(&header, FRAMES);
	if (has_index) {
		uwf_bytes_put_u32(&header, 1);
		put_pointer(&header, HEADER, row_encoding, FUNCTION, HEADER);
		put_pointer(&header, HEADER, row_encoding, FRAMES + sizeof(cie), HEADER);
	}

	struct uwf_snapshot *snapshot = uwf_snapshot_create(&uwf_arch_x86_64);
	struct uwf_layout *layout = snapshot->layout = uwf_layout_create();
	struct uwf_range range = {HEADER, 2 * UWF_PAGE_SIZE};
	*UWF_APPEND(layout->placements, layout->placement_count) =
		(struct uwf_placement){.range = range, .eh_frame_hdr_addr = HEADER};
	assert_true(uwf_layout_add_mapping(layout,
					   &(struct uwf_mapping){range, 0, UWF_MAP_READ, 0, ""}));
	uwf_memory_add(&snapshot->memory, (struct uwf_range){HEADER, header.size}, header.data);
	uwf_memory_add(&snapshot->memory, (struct uwf_range){FRAMES, frames.size}, frames.data);
	uwf_memory_add(&snapshot->memory, (struct uwf_range){SLOT, 8},
		       (uint8_t[8]){FUNCTION % 256, FUNCTION / 256});
	return snapshot;
}

static void assert_readable(uint8_t encoding, uint8_t row_encoding, bool is_long)
{
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = tables(encoding, row_encoding, is_long);
	struct uwf_cfi cfi;
	struct uwf_cfi_row row;
	assert_false(uwf_cfi_find(snapshot, FUNCTION - 1, &cfi));
	assert_false(uwf_cfi_find(snapshot, FUNCTION + FUNCTION_SIZE, &cfi));
	for (uint64_t off = 0; off < FUNCTION_SIZE; off++) {
		assert_true(uwf_cfi_find(snapshot, FUNCTION + off, &cfi));
		assert_true(cfi.function.start == FUNCTION && cfi.function.size == FUNCTION_SIZE);
		assert_true(uwf_cfi_row_find(snapshot, &cfi, &row));
		assert_int_equal(row.range.start, FUNCTION + (off > 0));
		assert_int_equal(row.rules.cfa.offset, off ? 16 : 8);
		assert_int_equal(row.rules.regs[6].kind,
				 off ? UWF_RULE_AT_OFFSET : UWF_RULE_UNSPECIFIED);
		assert_int_equal(row.rules.regs[16].offset, -8);
	}
}

static void every_pointer_encoding_is_read(void **state)
{
	(void)state;
	static const uint8_t formats[] = {DW_EH_PE_absptr,  DW_EH_PE_uleb128, DW_EH_PE_udata2,
					  DW_EH_PE_udata4,  DW_EH_PE_udata8,  DW_EH_PE_signed,
					  DW_EH_PE_sleb128, DW_EH_PE_sdata2,  DW_EH_PE_sdata4,
					  DW_EH_PE_sdata8};
	static const uint8_t applications[] = {DW_EH_PE_absptr,	 DW_EH_PE_pcrel,
					       DW_EH_PE_textrel, DW_EH_PE_datarel,
					       DW_EH_PE_funcrel, DW_EH_PE_aligned};
	for (size_t i = 0; i < UWF_COUNT(formats); i++) {
		for (size_t j = 0; j < UWF_COUNT(applications); j++) {
			uint8_t encoding = formats[i] | applications[j];
			assert_readable(encoding, DW_EH_PE_datarel | DW_EH_PE_sdata4, false);
			assert_readable(encoding | DW_EH_PE_indirect, DW_EH_PE_omit, j % 2);
			if (applications[j] != DW_EH_PE_aligned)
				assert_readable(DW_EH_PE_udata4, encoding, false);
		}
	}
}

static void missing_tables_are_a_gap_and_absent_ones_are_not(void **state)
{
	(void)state;
	UWF_AUTO(uwf_snapshot_unrefp)
	struct uwf_snapshot *snapshot = tables(DW_EH_PE_udata4, DW_EH_PE_udata4, false);
	struct uwf_gap gap = {0};
	struct uwf_cfi cfi;
	snapshot->gap = &gap;
	assert_false(uwf_cfi_find(snapshot, FUNCTION + FUNCTION_SIZE, &cfi));
	assert_false(gap.found);
	snapshot->memory.regions[1].range.size = 24;
	assert_false(uwf_cfi_find(snapshot, FUNCTION, &cfi));
	assert_true(gap.found && gap.addr == FRAMES + 24);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_rule_of_libc_agrees_with_libdw),
		cmocka_unit_test(the_same_entry_is_found_without_a_table),
		cmocka_unit_test(every_pointer_encoding_is_read),
		cmocka_unit_test(missing_tables_are_a_gap_and_absent_ones_are_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
