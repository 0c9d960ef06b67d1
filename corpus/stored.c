#include "corpus/stored.h"

#include "corpus/digest.h"

struct uwf_error *uwf_stored_module(struct uwf_reader body, struct uwf_module **module_out)
{
	UWF_TRY(uwf_module_decode(body, module_out));
	struct uwf_module *module = *module_out;
	if (uwf_module_is_whole(module))
		uwf_module_seal(module);
	else
		module->id = uwf_digest(body.data, body.size);
	return NULL;
}

struct uwf_error *uwf_stored_layout(struct uwf_reader body, struct uwf_id_set *layouts)
{
	struct uwf_id id = uwf_digest(body.data, body.size);
	if (uwf_id_set_find(layouts, &id))
		return NULL;
	struct uwf_layout *layout;
	UWF_TRY(uwf_layout_decode(body, &layout));
	layout->id = id;
	uwf_id_set_add(layouts, layout);
	return NULL;
}

struct uwf_error *uwf_stored_snapshot(struct uwf_reader body, const struct uwf_id_set *layouts,
				      struct uwf_snapshot **snapshot_out)
{
	UWF_TRY(uwf_snapshot_decode(body, layouts, false, snapshot_out));
	(*snapshot_out)->id = uwf_digest(body.data, body.size);
	return NULL;
}
