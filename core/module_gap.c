#include "core/module_gap.h"

#include "core/view.h"

void uwf_view_note_module_gap(const struct uwf_snapshot *view, uint64_t addr)
{
	if (view->layout->placement_count)
		return;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, addr);
	if (mapping ? mapping->flags & UWF_MAP_EXEC && *mapping->name
		    : view->layout->partial && uwf_view_is_mapped(view, addr))
		uwf_view_note_gap(view, addr);
}
