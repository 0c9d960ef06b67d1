/** A streaming parser of `perf script` text. docs/reference/branch-traces.md has the grammar. */
#pragma once

#include "base/alloc.h"
#include "core/branch/branch.h"

enum { UWF_PERF_LINE_MAX_SIZE = 1 << 20, UWF_PERF_STACK_MAX_COUNT = 1 << 14 };

struct uwf_perf_sink {
	/** The record lasts until this returns. To keep it, hold its names and copy its stack. */
	void (*record)(void *context, const struct uwf_branch_record *record);
	/** A line was not understood, and parsing goes on. Lines count from 1. */
	void (*skipped)(void *context, uint64_t line_number, const char *reason);
	void *context;
};

struct uwf_perf_parser;

/** The parser calls uwf_names_collect() on @names between records. */
struct uwf_perf_parser *uwf_perf_parser_create(struct uwf_names *names, struct uwf_perf_sink sink);
void uwf_perf_parser_destroy(struct uwf_perf_parser *parser);
UWF_DEFINE_AUTO(struct uwf_perf_parser, uwf_perf_parser_destroy)

/** Takes the next bytes, which may be cut anywhere. Lines end with LF, CRLF or CR. */
void uwf_perf_parser_feed(struct uwf_perf_parser *parser, const char *text, size_t size);

/** Marks the end of the text, which completes the last line and record. */
void uwf_perf_parser_finish(struct uwf_perf_parser *parser);
