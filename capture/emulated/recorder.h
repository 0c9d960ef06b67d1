/** Records a program of another architecture, by running it under qemu-user with an agent in it. */
#pragma once

#include "capture/capture.h"
#include "capture/live/options.h"

/** Whether @options launch such a program. */
bool uwf_emulated_is_needed(const struct uwf_record_options *options);

/** As uwf_record_program(). */
UWF_CHECKED struct uwf_error *uwf_emulated_record(struct uwf_capture *capture,
						  const struct uwf_record_options *options,
						  struct uwf_program_end *end_out);
