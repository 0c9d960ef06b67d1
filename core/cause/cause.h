/** Why a case fails, and whose fault that is. */
#pragma once

#include "base/range.h"
#include "core/record.h"

/** Stored files fix these numbers. */
enum uwf_blame {
	UWF_BLAME_UNKNOWN,
	UWF_BLAME_TABLES,
	UWF_BLAME_NO_TABLES,
	UWF_BLAME_UNWINDER,
	UWF_BLAME_EDIT,
	UWF_BLAME_COUNT,
};

/** A string is NULL where it is not known. A result with no cause has no `id`. */
struct uwf_cause {
	/** The same in every run and at every load address. */
	char *id;
	/** enum uwf_blame */
	uint8_t blame;
	/** The code at fault: its file's name, path and build-id, and its function. */
	char *module, *path, *build_id, *symbol;
	/** Its faulty instructions, which may be none, and its function, in ELF addresses. */
	struct uwf_range range;
	uint64_t function_offset;
	/** "FILE:LINE" of the first of those instructions. */
	char *source;
	/** One sentence. */
	char *text;
	/** For a simple fault in tables: a line "OFFSET DIRECTIVE" for each missing directive. */
	char *directives;
};

void uwf_cause_deinit(struct uwf_cause *cause);
struct uwf_cause uwf_cause_clone(const struct uwf_cause *cause);

const char *uwf_blame_name(enum uwf_blame blame);

/** How many hex digits an id has. */
enum { UWF_CAUSE_ID_LENGTH = 12 };

/** Whether the fault is the program's, whatever the target. */
static inline bool uwf_cause_is_in_program(const struct uwf_cause *cause)
{
	return cause->blame == UWF_BLAME_TABLES || cause->blame == UWF_BLAME_NO_TABLES;
}

/** Appends a UWF_TAG_CAUSE record, unless there is no cause. */
void uwf_cause_encode(const struct uwf_cause *cause, struct uwf_bytes *out);
void uwf_cause_decode(struct uwf_reader *body, struct uwf_cause *cause);
