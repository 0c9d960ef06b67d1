#include "base/text.h"
#include "cli/common/cases.h"
#include "cli/common/console.h"
#include "cli/common/target_options.h"
#include "fuzz/harness/builder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct options {
	struct uwf_target_options target;
	const char *output;
	bool corrupt;
};

static struct uwf_error *offer(void *bases, struct uwf_case *kase, const char *path)
{
	(void)path;
	uwf_bases_offer(bases, kase);
	return NULL;
}

static const char *setting(const char *name, const char *fallback)
{
	const char *value = getenv(name);
	return value && value[strspn(value, " \t\n")] ? value : fallback;
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	if (!options->target.name || !options->output)
		return uwf_usage_error(&uwf_verb_harness, "%s is missing",
				       options->output ? "-t TARGET" : "-o FILE");
	UWF_AUTO(uwf_bases_deinit) struct uwf_bases bases = {0};
	UWF_TRY(uwf_cases_each(cli, true, offer, &bases));
	uwf_bases_finish(&bases);
	if (!bases.count || uwf_console_had_problem())
		return uwf_cases_none_error(cli);
	if (bases.thinning)
		uwf_console.notice("taking %zu of the %" PRIu64
				   " cases, since not all fit in memory: 'prune' chooses better",
				   bases.count, bases.offered_count);
	struct uwf_harness_options harness = {
		.target = uwf_target_options_spec(&options->target, NULL, NULL),
		.corrupt = options->corrupt,
		.path = options->output,
		.compiler = setting("CXX", "clang++"),
		.flags = setting("CXXFLAGS", setting("CFLAGS", "")),
		.engine = setting("LIB_FUZZING_ENGINE", "-fsanitize=fuzzer"),
	};
	UWF_TRY(uwf_harness_build(&harness, &bases));
	if (cli->json)
		uwf_print_json(json_pack("{so so sI}", "file", uwf_json_text(harness.path),
					 "target", uwf_json_text(harness.target.name), "seeds",
					 (json_int_t)bases.count));
	else
		uwf_print_line("%s: a harness for %s, with %zu seed%s", harness.path,
			       harness.target.name, UWF_COUNTED(bases.count));
	return NULL;
}

static const struct uwf_option options[] = {
	UWF_TARGET_OPTIONS,
	UWF_OPTION("output", 'o', TEXT, output, "FILE",
		   "the executable; its other files go beside it"),
	UWF_OPTION("corrupt", 0, FLAG, corrupt, NULL,
		   "also break unwind tables, and write arbitrary bytes"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_harness = {
	.name = "harness",
	.usage = "-t TARGET -o FILE [OPTIONS] [CASE...]",
	.summary = "Link an ordinary libFuzzer executable, for OSS-Fuzz or ClusterFuzzLite",
	.example = "harness -t ./target.so -c corpus -o out/unwind_fuzzer",
	.options = options,
	.max_operands = SIZE_MAX,
	.run = run,
};
