/** The program's instructions at a failure, beside their unwind rules and the true values. */
#pragma once

#include "base/file.h"
#include "core/case.h"

struct uwf_rule_row {
	/** In ELF addresses. */
	uint64_t offset;
	/** What the tables say before the instruction runs, and what the code has done by then. */
	char *instruction, *said, *modelled;
	/** The `.cfi_` directives that are missing before it. */
	struct uwf_strings directives;
	/** The frame is at it, the tables are at fault at it, and rows before it are left out. */
	bool is_current, is_faulty, follows_gap;
};

/** One register of the frame's caller. */
struct uwf_rule_value {
	const char *name;
	char said[48], truth[24];
	bool differs;
};

struct uwf_rule_listing {
	/** The frame's number, and its place. */
	size_t frame_index;
	char *frame;
	struct uwf_rule_row *rows;
	size_t row_count;
	/** Whether the rows have `modelled`, which is otherwise empty. */
	bool is_modelled;
	struct uwf_rule_value *values;
	size_t value_count;
};

/** It has no rows if the tables have no bearing on @failure, or the case lacks the code. */
void uwf_rule_listing_init(struct uwf_rule_listing *listing, const struct uwf_case *kase,
			   const struct uwf_result *failure);
void uwf_rule_listing_deinit(struct uwf_rule_listing *listing);

/** Appends all of it as tables of text, or nothing if it has no rows. */
void uwf_rule_listing_describe(const struct uwf_rule_listing *listing, struct uwf_strings *lines);

/** Appends each missing directive below the instruction that it must follow. */
void uwf_rule_listing_describe_fix(const struct uwf_rule_listing *listing,
				   struct uwf_strings *lines);
