/**
 * Gives a native target the recorded process's /proc/self/maps, and the recorded bytes of each
 * module that it then opens by name, so that no result depends on the files of this machine.
 */
#pragma once

#include "replay/worker/hooks/imports.h"

extern const struct uwf_hook uwf_file_hooks[];
