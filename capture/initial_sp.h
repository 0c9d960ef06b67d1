/** Tells where a main stack's frames end and its arguments and environment begin. */
#pragma once

#include "core/memory.h"

/** The address of argc, if @stack reaches from there to the auxiliary vector. Otherwise 0. */
uint64_t uwf_initial_sp_find(struct uwf_region stack);
