/**
 * A cache of answers to system calls, which UWF_STUB_ANSWER gives again with no halt. The stub
 * knows nothing of any call: it repeats an answer only if all that the answer rested on is the
 * same. Only quick runs use it, so no finding rests on it.
 */
#pragma once

#include "replay/in_place/copy/run.h"

enum { UWF_ANSWER_READS_MAX = 4, UWF_ANSWER_READ_MAX_SIZE = 64 };

/** What one answer has used and changed. */
struct uwf_answer {
	/** It rests on more than is noted here, or did more. */
	bool is_unique;
	struct uwf_asked_call asked;
	size_t argument_count;
	struct uwf_answer_read {
		struct uwf_range range;
		uint8_t bytes[UWF_ANSWER_READ_MAX_SIZE];
	} reads[UWF_ANSWER_READS_MAX];
	size_t read_count;
	struct uwf_range written;
	uint8_t written_bytes[UWF_ANSWER_WRITE_MAX_SIZE];
};

/** For the call at which the handler has halted, which looks at @argument_count arguments. */
void uwf_answer_init(struct uwf_answer *answer, const struct uwf_handler_run *run,
		     size_t argument_count);
void uwf_answer_note_read(struct uwf_answer *answer, struct uwf_range range, const void *bytes);
void uwf_answer_note_write(struct uwf_answer *answer, struct uwf_range range, const void *bytes);

/** Call it once the result is in its register. */
void uwf_answers_add(struct uwf_handler_run *run, const struct uwf_answer *answer);

/** Call it first in a run. It takes the cache out of the process if the run may not use it. */
void uwf_answers_begin(struct uwf_handler_run *run);

/** Resumes the handler, and brings @run up to date with the answers that the stub has given. */
struct uwf_halt uwf_answers_resume(struct uwf_handler_run *run, enum uwf_sandbox_mode mode);
