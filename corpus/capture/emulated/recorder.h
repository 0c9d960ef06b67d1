/** Records a program of another architecture, by running it under qemu-user with an agent in it. */
#pragma once

#include "corpus/capture/recorder.h"

/** Whether @options launch such a program. */
bool uwf_emulated_is_needed(const struct uwf_record_options *options);

/** As uwf_record(). */
UWF_CHECKED struct uwf_error *uwf_emulated_record(struct uwf_capture *capture,
						  const struct uwf_record_options *options,
						  struct uwf_record_end *end_out);
