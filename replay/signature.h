/** Names the places where a target failed, and makes the signature that groups its findings. */
#pragma once

#include "core/result.h"

/** Set `target_name`, and `glue_path` for a bundled target. Leave the rest zero. */
struct uwf_signer {
	const char *target_name;
	/** A shared object whose frames are ours, and no part of the target. May be NULL. */
	const char *glue_path;
	/** If set, the target's files are this layout's modules, and not this machine's. */
	const struct uwf_layout *layout;
	/** The target's files that have been read. */
	/** Where an emulated worker finds its files. May be NULL. */
	const char *prefix;
	struct uwf_id_set files;
};

void uwf_signer_deinit(struct uwf_signer *signer);

/** Completes the sites of a failure that came from a worker, and sets its signature. */
void uwf_signer_sign(struct uwf_signer *signer, struct uwf_result *result);

/** The build-id of a file of the target, in hex. Empty if it has none. The caller frees it. */
char *uwf_signer_build_id(struct uwf_signer *signer, const char *path);
