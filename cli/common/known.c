#include "cli/common/known.h"

#include "base/text.h"
#include "cli/common/console.h"

#include <inttypes.h>

void uwf_known_summarize(const struct uwf_known *known)
{
	if (known->path)
		uwf_console.notice("%" PRIu64 " new failure%s, and %" PRIu64 " known from %s",
				   known->new_count, uwf_plural(known->new_count),
				   known->known_count, known->path);
	UWF_EACH(entry, known->items, known->count)
		if (uwf_known_is_stale(entry))
			uwf_console.notice("%s:%zu: %s no longer fails%s", known->path, entry->line,
					   entry->signature,
					   entry->mended
						   ? ", even on its saved case: remove the entry"
						   : ", or no case of this run reaches it");
}

void uwf_known_suggest(const struct uwf_known *surveyed)
{
	if (surveyed->known_count)
		uwf_console.notice("known faults of Debian's packages: %" PRIu64
				   " of the findings. To set those apart, add --known %s",
				   surveyed->known_count, surveyed->path);
}

json_t *uwf_known_stale_json(const struct uwf_known *known)
{
	json_t *list = json_array();
	for (size_t i = 0; i < known->count; i++)
		if (uwf_known_is_stale(&known->items[i]))
			json_array_append_new(list, uwf_json_text(known->items[i].signature));
	return list;
}
