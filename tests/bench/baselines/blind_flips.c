// Stands in for fuzz/engine/main.c, so that the same worker and oracles meet blind mutations. Each
// case has from 1 to 5 bytes changed, as many as libFuzzer stacks. They are bytes of the registers
// and the captured memory, and with $FLIP_MODULES also of the modules' mapped pages.
#include "core/view.h"
#include "fuzz/engine/engine.h"

#include <stdio.h>
#include <stdlib.h>

enum { FLIPS_MAX = 5 };

struct field {
	struct uwf_range *ranges;
	size_t count;
	uint64_t size;
};

static void add(struct field *field, struct uwf_range range)
{
	*UWF_APPEND(field->ranges, field->count) = range;
	field->size += range.size;
}

static struct uwf_edit flip(const struct uwf_snapshot *snapshot, const struct field *field,
			    struct uwf_random *random)
{
	uint64_t regs_size = UWF_WORD_SIZE * snapshot->arch->reg_count;
	uint64_t off = uwf_random_below(random, regs_size + field->size);
	uint64_t change = 1 + uwf_random_below(random, UINT8_MAX), word = 0;
	if (off < regs_size || !field->ranges) {
		unsigned reg = (unsigned)(off / UWF_WORD_SIZE);
		return uwf_edit_reg(reg,
				    snapshot->regs.value[reg] ^ change << off % UWF_WORD_SIZE * 8,
				    UWF_CLASS_MANUAL);
	}
	const struct uwf_range *range = field->ranges;
	for (off -= regs_size; off >= range->size; range++)
		off -= range->size;
	uint64_t addr = range->start + off;
	uwf_view_peek_word(snapshot, addr - addr % UWF_WORD_SIZE, &word);
	return (struct uwf_edit){UWF_EDIT_MEM, UWF_CLASS_MANUAL, 1, addr,
				 (uint8_t)(word >> addr % UWF_WORD_SIZE * 8 ^ change)};
}

int main(int argc, char **argv)
{
	struct uwf_random random = {0};
	for (int i = 0; i < argc; i++)
		sscanf(argv[i], "-seed=%lu", &random.state);
	uwf_engine_init(argc, argv);
	const struct uwf_loaded_case *base = uwf_engine_pick_base(&random);
	const struct uwf_snapshot *snapshot = base->snapshot;
	struct field field = {0};
	for (size_t i = 0; i < snapshot->memory.count; i++)
		add(&field, snapshot->memory.regions[i].range);
	for (size_t i = 0; getenv("FLIP_MODULES") && i < snapshot->layout->mapping_count; i++)
		if (snapshot->layout->mappings[i].flags & UWF_MAP_BACKED)
			add(&field, snapshot->layout->mappings[i].range);
	for (;;) {
		struct uwf_input input;
		uwf_engine_start_input(base, &input);
		for (uint64_t left = 1 + uwf_random_below(&random, FLIPS_MAX); left; left--)
			uwf_edits_put(&input.edits, flip(snapshot, &field, &random));
		uwf_engine_execute(base, &input);
	}
}
