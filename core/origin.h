/** Provenance: where and when a snapshot was seen. It is no part of the snapshot's id. */
#pragma once

#include "core/record.h"

struct uwf_origin {
	/** The kind of source: "rr" or "record". */
	char *source;
	/** The trace's or the program's name. */
	char *name;
	/** Tells one recording from another, so that importing it twice counts once. */
	uint64_t run;
	/** The position in that recording: rr's event number, or a count. */
	uint64_t event;
	/** 0 if unknown. */
	uint32_t pid, tid;
	/** What a crash log calls the function at the pc. NULL if it is not known. */
	char *function;
};

struct uwf_origins {
	struct uwf_origin *items;
	size_t count;
};

void uwf_origins_deinit(struct uwf_origins *origins);

void uwf_origins_add(struct uwf_origins *origins, const struct uwf_origin *origin);

/** Sorts by recording and position, and drops repeats. */
void uwf_origins_tidy(struct uwf_origins *origins);

int uwf_origin_compare(const void *left, const void *right);

void uwf_origin_encode(const struct uwf_origin *origin, struct uwf_bytes *out);

/** Appends the origin in that record's @body. */
void uwf_origins_decode_one(struct uwf_origins *origins, struct uwf_reader *body);
