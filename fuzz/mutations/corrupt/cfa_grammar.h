/** Call frame instructions and the expressions in them (DWARF 5, sections 6.4.2 and 2.5). */
#pragma once

#include "fuzz/mutations/corrupt/damage.h"

/** Appends one instruction that has no expression, with operands of any size. */
void uwf_cfa_put_rule(const struct uwf_mutant *mutant, struct uwf_bytecode *code);

/** Appends one instruction with an expression. Only with @may_loop can that branch backwards. */
void uwf_cfa_put_expression(const struct uwf_mutant *mutant, struct uwf_bytecode *code,
			    bool may_loop);
