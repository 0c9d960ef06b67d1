/** Decodes stored records and gives each object the id that its content has. */
#pragma once

#include "core/snapshot.h"

UWF_CHECKED struct uwf_error *uwf_stored_module(struct uwf_reader body,
						struct uwf_module **module_out);

/** Adds the layout to @layouts, unless it is there. */
UWF_CHECKED struct uwf_error *uwf_stored_layout(struct uwf_reader body, struct uwf_id_set *layouts);

UWF_CHECKED struct uwf_error *uwf_stored_snapshot(struct uwf_reader body,
						  const struct uwf_id_set *layouts,
						  struct uwf_snapshot **snapshot_out);
