/** For a target with breakpoints: tries to turn each branch that has only ever gone one way. */
#pragma once

#include "fuzz/input.h"

/** Call it first for each mutant. Now and then, while a comparison is open, it makes that one. */
bool uwf_branches_mutate(struct uwf_input *input_out);
