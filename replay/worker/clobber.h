/** The `clobber` oracle: the interrupted code must get its registers back as they were. */
#pragma once

#include "core/range.h"

/** Notes the signal frame that the handler is about to get. */
void uwf_clobber_begin(struct uwf_range frame);

/** For a handler that has returned. */
void uwf_clobber_judge(void);
