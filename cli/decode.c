#include "base/text.h"
#include "capture/text_input.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/export/export.h"
#include "cli/print/span_writer.h"
#include "core/branch/perf/parser.h"
#include "core/branch/spans/decoder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { LISTED_LINES_MAX = 100 };

#define HOW_TO_MAKE_ONE                                                                    \
	"Give the text from: perf script --ns --itrace=bep -F pid,tid,time,flags,ip,addr," \
	"sym,symoff,synth,dso,event,period"

struct options {
	const char *format, *output;
};

struct job {
	const char *name;
	struct uwf_branch_decoder *decoder;
	uint64_t record_count, error_count, skipped_count;
};

static void take_record(void *context, const struct uwf_branch_record *record)
{
	struct job *job = context;
	job->record_count++;
	job->error_count += record->type == UWF_BRANCH_TYPE_ERROR;
	uwf_branch_decoder_feed(job->decoder, record);
}

static void report_line(void *context, uint64_t line_number, const char *reason)
{
	struct job *job = context;
	if (++job->skipped_count <= LISTED_LINES_MAX)
		uwf_console.notice("%s: skipped line %" PRIu64 ": %s", job->name, line_number,
				   reason);
}

static void report_totals(const struct job *job)
{
	uint64_t backward_count = uwf_branch_decoder_backward_count(job->decoder);
	if (job->skipped_count > LISTED_LINES_MAX)
		uwf_console.notice("%s: skipped %" PRIu64 " lines in all", job->name,
				   job->skipped_count);
	if (job->error_count)
		uwf_console.notice("%s: perf reported %" PRIu64 " decode error%s", job->name,
				   job->error_count, uwf_plural(job->error_count));
	if (backward_count)
		uwf_console.notice("%s: time runs backward at %" PRIu64 " record%s", job->name,
				   backward_count, uwf_plural(backward_count));
}

static struct uwf_error *parse_all(struct uwf_text_input *input, struct uwf_perf_parser *parser,
				   struct uwf_span_writer *writer, const struct job *job)
{
	for (bool is_first = true;; is_first = false) {
		const char *text;
		size_t size;
		UWF_TRY(uwf_text_input_read(input, &text, &size));
		if (!size)
			return NULL;
		if (is_first && size >= 8 && memcmp(text, "PERFILE2", 8) == 0)
			return uwf_error_hint(
				uwf_error_create("%s is a perf.data file, not text", job->name),
				HOW_TO_MAKE_ONE);
		uwf_perf_parser_feed(parser, text, size);
		UWF_TRY(uwf_span_writer_flush(writer));
		// On standard output, the spans themselves show progress.
		if (writer->path)
			uwf_console.progress("records", job->record_count, 0);
	}
}

static struct uwf_error *decode(struct uwf_text_input *input, struct uwf_span_writer *writer)
{
	UWF_AUTO(uwf_names_deinit) struct uwf_names names = {0};
	UWF_AUTO(uwf_branch_decoder_destroyp)
	struct uwf_branch_decoder *decoder =
		uwf_branch_decoder_create(&names, uwf_span_writer_sink(writer));
	struct job job = {.name = uwf_text_input_name(input), .decoder = decoder};
	UWF_AUTO(uwf_perf_parser_destroyp)
	struct uwf_perf_parser *parser = uwf_perf_parser_create(
		&names, (struct uwf_perf_sink){take_record, report_line, &job});
	UWF_TRY(parse_all(input, parser, writer, &job));
	bool interrupted = uwf_console.interrupted();
	if (!interrupted)
		uwf_perf_parser_finish(parser);
	uwf_branch_decoder_finish(decoder);
	report_totals(&job);
	// After an interruption, keep the existing file instead of a partial one.
	if (job.record_count && !(interrupted && writer->path))
		UWF_TRY(uwf_span_writer_finish(writer));
	if (interrupted)
		return uwf_error_hint(
			uwf_error_create("interrupted before the end of %s", job.name),
			"Run it again to decode the whole trace.");
	if (!job.record_count)
		return uwf_error_hint(
			uwf_error_create("%s has no branches or sampled stacks", job.name),
			HOW_TO_MAKE_ONE);
	return NULL;
}

/** Whether @operand is an id, or a file that starts as a .uwf file does. */
static bool names_case(const char *operand)
{
	enum { MAGIC_OFF = 8 };
	struct stat status;
	if (strcmp(operand, "-") == 0 || stat(operand, &status) != 0)
		return *operand && !operand[strspn(operand, "0123456789abcdefABCDEF")];
	char magic[sizeof("UWFCASE")];
	UWF_AUTO(uwf_fd_close)
	int fd = S_ISREG(status.st_mode) ? open(operand, O_RDONLY | O_CLOEXEC) : -1;
	return uwf_fd_read_at(fd, magic, sizeof(magic), MAGIC_OFF) &&
	       memcmp(magic, "UWFCASE", sizeof(magic)) == 0;
}

static struct uwf_error *open_input(struct uwf_cli *cli, struct uwf_text_input **input_out)
{
	const char *operand = cli->operands.items[0];
	if (!names_case(operand))
		return uwf_text_input_create(operand, &uwf_console, input_out);
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_TRY(uwf_cases_load_one(cli, operand, &kase));
	UWF_TRY(uwf_trace_export_text(kase, &text));
	return uwf_text_input_create_over(&text, operand, &uwf_console, input_out);
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	const char *name = options->format ? options->format : cli->json ? "json" : "text";
	const struct uwf_span_format *format = uwf_span_format_find(name);
	if (!format)
		return uwf_usage_error(&uwf_verb_decode,
				       "--format must be text, json or chrome, not '%s'", name);
	if (cli->json && strcmp(name, "json") != 0)
		return uwf_usage_error(&uwf_verb_decode, "give --json or --format %s, not both",
				       name);
	if (uwf_path_is_folder(cli->operands.items[0]))
		return uwf_error_hint(uwf_error_create("%s is a folder", cli->operands.items[0]),
				      HOW_TO_MAKE_ONE);
	UWF_AUTO(uwf_text_input_destroyp) struct uwf_text_input *input = NULL;
	UWF_TRY(open_input(cli, &input));
	const char *path = options->output && strcmp(options->output, "-") ? options->output : NULL;
	if (path &&
	    (uwf_text_input_is(input, path) || uwf_path_is_same(cli->operands.items[0], path)))
		return uwf_error_hint(
			uwf_error_create("%s is the input, which is never overwritten", path),
			"Give -o another path.");
	UWF_AUTO(uwf_span_writer_deinit) struct uwf_span_writer writer = {0};
	UWF_TRY(uwf_span_writer_init(&writer, format, path));
	return decode(input, &writer);
}

static const struct uwf_option options[] = {
	UWF_OPTION("format", 0, TEXT, format, "FORMAT",
		   "text (the default), json, or chrome for Perfetto"),
	UWF_OPTION("output", 'o', TEXT, output, "FILE",
		   "where to write the spans (default: standard output)"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_decode = {
	.name = "decode",
	.usage = "(BRANCH_TRACE | CASE | -) [--format text|json|chrome] [-o FILE]",
	.summary = "Turn the branches that 'perf script' prints into nested spans",
	.example = "decode trace.perf --format chrome -o trace.json",
	.options = options,
	.min_operands = 1,
	.max_operands = 1,
	.run = run,
};
