#include "capture/jit/lookup.h"

#include "base/text.h"

#include <string.h>

// Each match costs a search of the later entries.
enum { MATCHES_MAX = 64 };

bool uwf_jit_mapping_is_code(const struct uwf_maps_entry *entry)
{
	const char *name = entry->mapping.name;
	return entry->mapping.flags & UWF_MAP_EXEC &&
	       (!*name || uwf_text_starts(name, "[anon") || uwf_text_starts(name, "/memfd:"));
}

bool uwf_jit_name_matches(const char *name, const char *function)
{
	bool is_method = uwf_text_ends(name, ")") && strchr(name, '(');
	const char *end = name + strcspn(name, is_method ? "(" : " ");
	for (const char *at = name; (at = strstr(at, function)) && at < end; at++) {
		const char *after = at + strlen(function);
		if ((at == name || strchr(" .:*~^+$", at[-1])) && (after == end || !*after))
			return true;
	}
	return false;
}

static bool is_current(const struct uwf_jit_listing *listing, size_t index,
		       const struct uwf_layout *layout)
{
	uint64_t addr = listing->functions[index].range.start;
	// V8 lists bytecode too, which is data.
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(layout, addr);
	return mapping && mapping->flags & UWF_MAP_EXEC &&
	       !UWF_FIND(later, listing->functions + index + 1, listing->count - index - 1,
			 uwf_range_has(later->range, addr));
}

void uwf_jit_lookup(struct uwf_jit *jit, pid_t pid, const struct uwf_maps *maps,
		    const char *function,
		    void (*visit)(void *context, const struct uwf_jit_function *found),
		    void *context)
{
	if (!UWF_FIND(entry, maps->entries, maps->count, uwf_jit_mapping_is_code(entry)))
		return;
	UWF_AUTO(uwf_layout_unrefp) struct uwf_layout *layout = uwf_layout_create();
	UWF_EACH(entry, maps->entries, maps->count)
		uwf_layout_add_mapping(layout, &entry->mapping);
	struct uwf_jit_runtime *runtime = uwf_jit_learn_runtime(jit, pid);
	for (enum uwf_jit_format format = 0; format < UWF_JIT_FORMAT_COUNT; format++) {
		const struct uwf_jit_listing *listing =
			uwf_jit_runtime_listing(runtime, format, layout, jit->observer);
		size_t match_count = 0;
		for (size_t i = listing ? listing->count : 0;
		     i-- > 0 && match_count < MATCHES_MAX;) {
			if (!uwf_jit_name_matches(listing->functions[i].name, function))
				continue;
			match_count++;
			if (is_current(listing, i, layout))
				visit(context, &listing->functions[i]);
		}
	}
}
