// Class K: a module that is gone, or half gone, while the loader or the target still knows of it.
#include "base/text.h"
#include "core/runtime/loader.h"
#include "fuzz/mutations/mutation.h"

/** The program, libc, the loader and the vdso stay to the end, and so does code that is running. */
static bool can_be_unloaded(const struct uwf_mutant *mutant, const struct uwf_placement *placement)
{
	const char *name = uwf_path_name(placement->path);
	return placement != mutant->snapshot->layout->placements && name[0] != '[' &&
	       !uwf_library_is_runtime(name) &&
	       !uwf_range_has(placement->range,
			      uwf_mutant_reg(mutant, mutant->snapshot->arch->pc_reg));
}

/** The loader maps a module's segments from its start up, so one that is half there lacks some. */
static uint64_t pick_segment(const struct uwf_mutant *mutant, struct uwf_range module)
{
	const struct uwf_layout *layout = mutant->snapshot->layout;
	const struct uwf_mapping *items = layout->mappings;
	size_t first = uwf_range_search(items, layout->mapping_count, sizeof(*items), module.start);
	size_t end = uwf_range_search(items, layout->mapping_count, sizeof(*items),
				      uwf_range_end(module));
	return end > first
		       ? uwf_max(items[first + uwf_mutant_below(mutant, end - first)].range.start,
				 module.start)
		       : module.start;
}

static void take_away(const struct uwf_mutant *mutant, bool any)
{
	const struct uwf_layout *layout = mutant->snapshot->layout;
	const struct uwf_placement *chosen = NULL;
	// A program's own handler has only these to lose. It needs the others as the program does.
	struct uwf_loader loader;
	uwf_loader_find(mutant->snapshot, &loader);
	for (size_t i = 0, seen = 0; i < layout->placement_count; i++)
		if ((any || can_be_unloaded(mutant, &layout->placements[i])) &&
		    (!mutant->aim->facts.has_handler ||
		     uwf_loader_find_library(&loader, &layout->placements[i])) &&
		    uwf_random_one_in(mutant->random, ++seen))
			chosen = &layout->placements[i];
	if (!chosen) {
		uwf_mutation_junk_pointer.apply(mutant);
		return;
	}
	struct uwf_range range = uwf_range_pages(chosen->range);
	uint8_t kind = uwf_random_one_in(mutant->random, 3) ? UWF_EDIT_UNLOAD : UWF_EDIT_UNMAP;
	if (kind == UWF_EDIT_UNMAP && !mutant->aim->facts.has_handler &&
	    uwf_random_one_in(mutant->random, 2))
		range = uwf_range_between(pick_segment(mutant, range), uwf_range_end(range));
	uwf_edits_put(mutant->edits,
		      uwf_edit_other(kind, range.start, range.size,
				     any ? UWF_CLASS_CORRUPT : UWF_CLASS_MODULE_GONE));
}

static void apply(const struct uwf_mutant *mutant)
{
	take_away(mutant, false);
}

static void apply_to_any(const struct uwf_mutant *mutant)
{
	take_away(mutant, true);
}

const struct uwf_mutation uwf_mutation_module_gone = {1, apply};
const struct uwf_mutation uwf_mutation_any_module_gone = {1, apply_to_any};
