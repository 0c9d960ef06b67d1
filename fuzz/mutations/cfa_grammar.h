/** Call frame instructions and the expressions in them (DWARF 5, sections 6.4.2 and 2.5). */
#pragma once

#include "fuzz/mutations/damage.h"

/** Appends one instruction that has no expression, with operands of any size. */
void uwf_cfa_put_rule(const struct uwf_subject *subject, struct uwf_draft *draft);

/** Appends one instruction with an expression. Only with @may_loop can that branch backwards. */
void uwf_cfa_put_expression(const struct uwf_subject *subject, struct uwf_draft *draft,
			    bool may_loop);

/**
 * How many bytes of @instructions apply to the code at @distance, in units of the code alignment,
 * from the start of their function. Padding at their end does not count.
 */
size_t uwf_cfa_row_size(struct uwf_reader instructions, uint64_t distance);
