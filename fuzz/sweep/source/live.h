/** Sweeps a program that is started or attached to, with all its threads and children. */
#pragma once

#include "fuzz/sweep/checks.h"

/** Returns once they have ended or been let go. */
UWF_CHECKED struct uwf_error *uwf_sweep_live(struct uwf_sweep *sweep);
