/** Causes that are told apart by the stub, method or function that the signal interrupted. */
#pragma once

#include "replay/causes/evidence.h"

/**
 * For an unedited failure of a program's own handler. Returns false unless it is a missed root, or
 * has happened in generated code.
 */
bool uwf_cause_find_in_interrupted(const struct uwf_evidence *evidence, struct uwf_cause *cause);
