/** Writes span events as text, JSON Lines or a Chrome trace, to standard output or a file. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "core/branch/spans/span.h"

struct uwf_span_format;

/** NULL unless @name is "text", "json" or "chrome". */
const struct uwf_span_format *uwf_span_format_find(const char *name);

/** Starts as `{0}`. */
struct uwf_span_writer {
	const struct uwf_span_format *format;
	const char *path;
	/** The file that becomes `path` at the end. */
	char *draft;
	int fd;
	struct uwf_bytes text;
	uint64_t count;
	/** The errno of the first write that failed. */
	int failure;
};

/** A NULL @path means standard output. A file is untouched until uwf_span_writer_finish(). */
UWF_CHECKED struct uwf_error *uwf_span_writer_init(struct uwf_span_writer *writer,
						   const struct uwf_span_format *format,
						   const char *path);
void uwf_span_writer_deinit(struct uwf_span_writer *writer);

struct uwf_span_sink uwf_span_writer_sink(struct uwf_span_writer *writer);

/** Writes what is buffered, and reports any write that has failed. */
UWF_CHECKED struct uwf_error *uwf_span_writer_flush(struct uwf_span_writer *writer);
UWF_CHECKED struct uwf_error *uwf_span_writer_finish(struct uwf_span_writer *writer);
