#include "cli/known.h"

#include "cli/console.h"
#include "core/text.h"

#include <inttypes.h>

struct uwf_error *uwf_gate_init(struct uwf_gate *gate, struct uwf_cli *cli, const char *path)
{
	*gate = (struct uwf_gate){.cli = cli};
	return path ? uwf_known_load(path, &gate->known) : NULL;
}

void uwf_gate_deinit(struct uwf_gate *gate)
{
	uwf_known_deinit(&gate->known);
}

const char *uwf_gate_admit(struct uwf_gate *gate, const char *signature)
{
	const struct uwf_known_entry *entry = uwf_known_meet(&gate->known, signature);
	++*(entry ? &gate->known_count : &gate->new_count);
	gate->cli->found |= !entry;
	return entry ? entry->reason : NULL;
}

void uwf_gate_summarize(const struct uwf_gate *gate)
{
	const struct uwf_known *known = &gate->known;
	if (known->path)
		uwf_console.notice("%" PRIu64 " new failure%s, and %" PRIu64 " known from %s",
				   gate->new_count, uwf_plural(gate->new_count), gate->known_count,
				   known->path);
	for (size_t i = 0; i < known->count; i++) {
		const struct uwf_known_entry *entry = &known->items[i];
		if (uwf_known_is_stale(entry))
			uwf_console.notice("%s:%zu: %s no longer fails%s", known->path, entry->line,
					   entry->signature,
					   entry->mended
						   ? ", even on its saved case: remove the entry"
						   : ", or no case of this run reaches it");
	}
}

json_t *uwf_gate_stale_json(const struct uwf_gate *gate)
{
	json_t *list = json_array();
	for (size_t i = 0; i < gate->known.count; i++)
		if (uwf_known_is_stale(&gate->known.items[i]))
			json_array_append_new(list, uwf_json_text(gate->known.items[i].signature));
	return list;
}
