/** Tells a source by its content and imports it. */
#pragma once

#include "capture/capture.h"

/** Saves all that could be taken from @path, even when it then returns an error. */
UWF_CHECKED struct uwf_error *uwf_import(struct uwf_capture *capture, const char *path);
