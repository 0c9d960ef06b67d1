/** Classes A and C, with a value that a crash log has shown. */
#pragma once

#include "fuzz/mutations/hints.h"
#include "fuzz/mutations/mutation.h"

/**
 * Now and then makes one of @hints a pc, a return address or a pointer. Returns false if it leaves
 * the turn to the other mutations. With no hints, it draws nothing from the generator.
 */
bool uwf_mutate_with_hint(const struct uwf_mutant *mutant, const struct uwf_hints *hints);
