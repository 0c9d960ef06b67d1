/** Reads a text file or standard input in pieces, as UTF-8, with the repairs of paste.h. */
#pragma once

#include "base/bytes.h"
#include "base/observer.h"

struct uwf_text_input;

/** "-" means standard input. */
UWF_CHECKED struct uwf_error *uwf_text_input_create(const char *path,
						    const struct uwf_observer *observer,
						    struct uwf_text_input **input_out);
/** Reads a copy of @text, which needs no repair. @name is borrowed. */
UWF_CHECKED struct uwf_error *uwf_text_input_create_over(const struct uwf_bytes *text,
							 const char *name,
							 const struct uwf_observer *observer,
							 struct uwf_text_input **input_out);
void uwf_text_input_destroy(struct uwf_text_input *input);
UWF_DEFINE_AUTO(struct uwf_text_input, uwf_text_input_destroy)

/** The path, or "standard input". */
const char *uwf_text_input_name(const struct uwf_text_input *input);

/** Whether @path leads to the file that is being read. */
bool uwf_text_input_is(const struct uwf_text_input *input, const char *path);

/** The next piece, valid until the next call. Empty at the end, or if interrupted. */
UWF_CHECKED struct uwf_error *uwf_text_input_read(struct uwf_text_input *input,
						  const char **text_out, size_t *size_out);
