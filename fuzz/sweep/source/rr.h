/** Sweeps a recorded execution, with rr's own breakpoints and steps. */
#pragma once

#include "fuzz/sweep/checks.h"

/** Replays each of the trace's processes in turn. */
UWF_CHECKED struct uwf_error *uwf_sweep_rr(struct uwf_sweep *sweep);
