#include "fuzz/sweep/seeds.h"

#include "base/random.h"
#include "core/view.h"

#include <stdlib.h>

void uwf_seeds_init(struct uwf_seeds *seeds, const char *corpus_path,
		    const struct uwf_observer *observer)
{
	*seeds = (struct uwf_seeds){0};
	uwf_capture_init(&seeds->capture, corpus_path, &(struct uwf_filter){0}, observer);
}

void uwf_seeds_deinit(struct uwf_seeds *seeds)
{
	uwf_capture_deinit(&seeds->capture);
	uwf_id_set_clear(&seeds->rules, free);
	uwf_id_set_clear(&seeds->modules, free);
}

static uint64_t mix_rule(uint64_t hash, const struct uwf_snapshot *tables,
			 const struct uwf_cfi_rule *rule)
{
	hash = uwf_mix(uwf_mix(hash, (uint64_t)rule->kind << 32 | rule->reg),
		       (uint64_t)rule->offset);
	struct uwf_reader bytes = rule->expression.size
					  ? uwf_view_unedited_bytes(tables, rule->expression.start)
					  : (struct uwf_reader){0};
	for (size_t i = 0; i < uwf_min(bytes.size, rule->expression.size); i++)
		hash = uwf_mix(hash, bytes.data[i]);
	return hash;
}

/** Code with no tables counts as one more rule. */
static struct uwf_id hash_rules(struct uwf_code_place place)
{
	const struct uwf_unwind_rules *rules = uwf_swept_module_rules(place.module, place.offset);
	if (!rules)
		return uwf_id_of_number(0);
	uint64_t hash = mix_rule(rules->is_signal_frame + 2U * rules->rules.return_is_signed,
				 rules->tables, &rules->rules.cfa);
	for (unsigned reg = 0; reg < rules->tables->arch->dwarf_reg_count; reg++)
		hash = mix_rule(hash, rules->tables, &rules->rules.regs[reg]);
	return uwf_id_of_number(hash);
}

bool uwf_seeds_want(const struct uwf_seeds *seeds, struct uwf_code_place place)
{
	struct uwf_id key = hash_rules(place);
	return !uwf_id_set_find(&seeds->rules, &key);
}

struct uwf_error *uwf_seeds_offer(struct uwf_seeds *seeds, struct uwf_code_place place,
				  const struct uwf_snapshot *snapshot,
				  const struct uwf_origin *origin)
{
	struct uwf_id key = hash_rules(place);
	if (!uwf_id_set_note(&seeds->rules, &key))
		return NULL;
	UWF_EACH(placement, snapshot->layout->placements, snapshot->layout->placement_count)
		if (uwf_id_set_note(&seeds->modules, &placement->module_id))
			UWF_TRY(uwf_capture_add_module(&seeds->capture, placement->module));
	UWF_AUTO(uwf_snapshot_unrefp) struct uwf_snapshot *copy = uwf_snapshot_clone(snapshot);
	return uwf_capture_add(&seeds->capture, copy, origin);
}
