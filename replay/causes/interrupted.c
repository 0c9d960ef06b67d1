#include "replay/causes/interrupted.h"

#include "base/text.h"
#include "core/cause/root.h"
#include "core/cfi/fde.h"
#include "corpus/elf/demangle.h"
#include "corpus/elf/symbols.h"

#include <inttypes.h>
#include <stdlib.h>

/** Returns the place in words, and gives in @key_out what is the same for all of its code. */
static char *locate_in_generated(const struct uwf_snapshot *view, struct uwf_cause *cause,
				 char **key_out)
{
	uint64_t pc = uwf_snapshot_pc(view);
	const struct uwf_symbol *name = uwf_code_names_find(&view->code_names, pc);
	cause->module = uwf_alloc_string(UWF_GENERATED_MODULE);
	// HotSpot ends the name of an adapter with its address.
	const char *addr = name ? strstr(name->name, "@0x") : NULL;
	*key_out = !name  ? uwf_alloc_string("")
		   : addr ? uwf_alloc_format("%.*s", (int)(addr - name->name), name->name)
			  : uwf_alloc_string(name->name);
	if (!name)
		return uwf_alloc_string("in generated code that has no name");
	cause->symbol = uwf_alloc_string(*key_out);
	return uwf_alloc_format("at +0x%" PRIx64 " in `%s`", pc - name->range.start, cause->symbol);
}

static char *locate_in_module(const struct uwf_evidence *evidence, struct uwf_location at,
			      struct uwf_cause *cause, char **key_out)
{
	struct uwf_cfi cfi;
	cause->module = uwf_alloc_string(uwf_path_name(at.placement->path));
	cause->path = uwf_alloc_string(at.placement->path);
	cause->range = (struct uwf_range){at.offset, 1};
	if (at.symbol) {
		cause->symbol = uwf_alloc_string(at.symbol->name);
		cause->function_offset = at.symbol->range.start;
	} else if (uwf_cfi_find(evidence->view, at.offset + at.placement->bias, &cfi)) {
		cause->function_offset = cfi.function.start - at.placement->bias;
	}
	*key_out = at.symbol
			   ? uwf_alloc_format("%s %s", cause->module, cause->symbol)
			   : uwf_alloc_format("%s %" PRIx64, cause->module, cause->function_offset);
	uwf_cause_add_debug_names(cause, evidence);
	if (!cause->symbol)
		return uwf_alloc_format("at %s+0x%" PRIx64, cause->module, at.offset);
	UWF_AUTO(uwf_freep) char *name = uwf_symbol_readable(cause->symbol);
	return uwf_alloc_format("at +0x%" PRIx64 " in `%s`", at.offset - cause->function_offset,
				name);
}

static char *describe_walk(const struct uwf_result *result)
{
	return result->frame_count ? uwf_alloc_format("stops after %zu frame%s",
						      UWF_COUNTED(result->frame_count))
				   : uwf_alloc_string("reports no frame");
}

bool uwf_cause_find_in_interrupted(const struct uwf_evidence *evidence, struct uwf_cause *cause)
{
	const struct uwf_snapshot *view = evidence->view;
	const struct uwf_result *result = evidence->result;
	uint64_t pc = uwf_snapshot_pc(view);
	struct uwf_location at = uwf_locate(view->layout, pc);
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, pc);
	bool misses_root = uwf_result_misses_root(result);
	bool is_generated = !at.placement && mapping && mapping->flags & UWF_MAP_EXEC;
	if (strcmp(evidence->target->name, UWF_IN_PLACE_TARGET) != 0 ||
	    !(misses_root || is_generated))
		return false;
	UWF_AUTO(uwf_freep) char *key = NULL;
	UWF_AUTO(uwf_freep)
	char *place = at.placement ? locate_in_module(evidence, at, cause, &key)
				   : locate_in_generated(view, cause, &key);
	// A walker of ids is the runtime's own, and knows its frames. One of pcs may rest on
	// tables, a caller's or those that generated code was given, which nothing here has
	// checked.
	bool is_of_ids = misses_root && result->has_ids;
	uwf_cause_identify(cause, is_of_ids ? UWF_BLAME_UNWINDER : UWF_BLAME_UNKNOWN, "%s %s",
			   result->signature, key);
	UWF_AUTO(uwf_freep) char *walk = describe_walk(result);
	cause->text = misses_root
			      ? uwf_alloc_format("the handler %s %s, and misses the root that it "
						 "reaches from the instructions nearby",
						 walk, place)
			      : uwf_alloc_format("the handler %s when the signal strikes %s",
						 uwf_evidence_failure(evidence), place);
	return true;
}
