/** Imports an rr trace. Its files give each signal's context, and a replay gives the memory. */
#pragma once

#include "capture/importer.h"

extern const struct uwf_importer uwf_rr_importer;
