#include "fuzz/hosts/hosts.h"

#include "base/text.h"
#include "core/arch/arch.h"
#include "fuzz/hosts/package.h"
#include "fuzz/hosts/results.h"
#include "fuzz/output/layout.h"
#include "process/child.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

enum { TICK_MS = 100, ERRANDS_AT_ONCE = 32, SAID_MAX_SIZE = 1 << 20 };
#define ERRAND_SECONDS 90.0
// A shard that takes twice its time and this much more is on a host that has hung.
#define SHARD_SPARE_SECONDS 600.0

// Each script starts in the host's home, where $1 is the campaign's folder. Only a job on this
// machine inherits the variable.
#define HOME_VARIABLE "UNWINDFUZZ_LOCAL_HOME"
#define SCRIPT(text) "cd \"${" HOME_VARIABLE ":-.}\" && " text
static const char greet_script[] =
	SCRIPT("for tool in rsync tar; do command -v $tool >/dev/null || "
	       "{ echo \"it has no $tool\"; exit 1; }; done; "
	       "[ \"$(uname -m)\" = \"$3\" ] || { echo \"it is $(uname -m), not $3\"; exit 1; }; "
	       "umask 077 && mkdir -p \"$1\" && echo \"$2\" >\"$1/jobs-$(uname -n)\"");
static const char shard_script[] = SCRIPT("exec sh \"$1/" UWF_HOST_PACKAGE_SCRIPT "\" \"$2\"");
static const char stop_script[] = SCRIPT(": >\"$1/stop\"");
static const char clean_script[] = SCRIPT("rm -rf \"$1\"");

struct fleet {
	const struct uwf_campaign_options *options;
	const struct uwf_host_list *hosts;
	/** For each host: whether it has answered so far. */
	bool *is_up;
	size_t shard_count;
	/** A local scratch folder, and the name of the campaign's folder there and on each host. */
	char *scratch, *name;
};

static void fleet_deinit(struct fleet *fleet)
{
	if (fleet->scratch)
		uwf_scratch_folder_remove(fleet->scratch);
	free(fleet->scratch);
	free(fleet->name);
	free(fleet->is_up);
}

__attribute__((format(printf, 2, 3))) static void add(struct uwf_strings *words, const char *format,
						      ...)
{
	struct uwf_bytes word = {0};
	va_list args;
	va_start(args, format);
	uwf_bytes_vprintf(&word, format, args);
	va_end(args);
	uwf_strings_add(words, uwf_bytes_text(&word));
}

static void begin_command(const struct fleet *fleet, struct uwf_strings *words)
{
	add(words, "env");
	add(words, HOME_VARIABLE "=%s", fleet->scratch);
	add(words, "parallel");
	add(words, "--plain");
	add(words, "--quote");
}

/** The script goes in as an argument, where GNU parallel does not look for its own notation. */
static void add_script(const struct fleet *fleet, struct uwf_strings *words, const char *script)
{
	const char *const tail[] = {
		"sh",  "-c",   "{1}", "sh", fleet->name, "{2}", uwf_arch_host()->name,
		":::", script, ":::"};
	for (size_t i = 0; i < UWF_COUNT(tail); i++)
		add(words, "%s", tail[i]);
}

static struct uwf_error *launch(struct uwf_strings *words, struct uwf_child *child)
{
	uwf_strings_add(words, NULL);
	return uwf_child_start(child, (const char *const *)words->items, NULL, 0);
}

/** The last two lines of @said, as one. */
static const char *last_words(struct uwf_bytes *said)
{
	while (said->size && strchr("\r\n", said->data[said->size - 1]))
		said->size--;
	char *text = uwf_bytes_text(said), *start = text + said->size;
	for (int breaks = 0; start != text && (start[-1] != '\n' || ++breaks < 2); start--)
		if (strchr("\r\n", start[-1]))
			start[-1] = ' ';
	return *start ? start : "it gave no answer";
}

static struct uwf_error *start_errand(const struct fleet *fleet, const struct uwf_host *host,
				      const char *script, struct uwf_child *child)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings words = {0};
	begin_command(fleet, &words);
	add(&words, "--sshlogin=1/%s", host->login);
	add_script(fleet, &words, script);
	add(&words, "%" PRIu64, host->core_count ? host->core_count : fleet->options->job_count);
	return launch(&words, child);
}

/** Runs a short script on each host that is up. One on which it fails is named, and is down. */
static void run_errand(struct fleet *fleet, const char *script, const char *failure)
{
	const struct uwf_observer *observer = fleet->options->observer;
	for (size_t first = 0; first < fleet->hosts->count; first += ERRANDS_AT_ONCE) {
		const struct uwf_host *hosts = fleet->hosts->items + first;
		bool *is_up = fleet->is_up + first;
		size_t count = uwf_min(fleet->hosts->count - first, ERRANDS_AT_ONCE);
		struct uwf_child children[ERRANDS_AT_ONCE];
		for (size_t i = 0; i < count; i++) {
			children[i] = UWF_CHILD_INIT;
			struct uwf_error *err =
				is_up[i] ? start_errand(fleet, &hosts[i], script, &children[i])
					 : NULL;
			if (err) {
				observer->problem(err);
				is_up[i] = false;
			}
		}
		double deadline = uwf_clock_seconds() + ERRAND_SECONDS;
		for (size_t i = 0; i < count; i++) {
			while (!uwf_child_wait(&children[i], TICK_MS) &&
			       uwf_clock_seconds() < deadline)
				;
			if (children[i].pid || children[i].status) {
				observer->notice("warning: %s %s: %s", failure, hosts[i].name,
						 last_words(&children[i].output));
				is_up[i] = false;
			}
			uwf_child_deinit(&children[i]);
		}
	}
}

static struct uwf_error *start_shards(const struct fleet *fleet, struct uwf_child *parallel)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings words = {0};
	begin_command(fleet, &words);
	size_t up_count = 0;
	for (size_t i = 0; i < fleet->hosts->count; i++) {
		if (fleet->is_up[i])
			add(&words, "--sshlogin=1/%s", fleet->hosts->items[i].login);
		up_count += fleet->is_up[i];
	}
	add(&words, "--retries=%zu", uwf_max(up_count, 2));
	if (fleet->options->seconds > 0)
		add(&words, "--timeout=%.0f", 2 * fleet->options->seconds + SHARD_SPARE_SECONDS);
	// What follows "/./" is the path on the host.
	add(&words, "--transferfile=%s/./%s/" UWF_HOST_PACKAGE_ARCHIVE, fleet->scratch,
	    fleet->name);
	add(&words, "--transferfile=%s/./%s/" UWF_HOST_PACKAGE_SCRIPT, fleet->scratch, fleet->name);
	add(&words, "--results=%s/result-{2}", fleet->scratch);
	add(&words, "--joblog=%s/joblog", fleet->scratch);
	add(&words, "--tmpdir=%s", fleet->scratch);
	add(&words, "--files");
	add_script(fleet, &words, shard_script);
	for (size_t i = 0; i < fleet->shard_count; i++)
		add(&words, "%zu", i + 1);
	return launch(&words, parallel);
}

static void await_shards(struct fleet *fleet, struct uwf_child *parallel,
			 struct uwf_campaign_stats *stats)
{
	const struct uwf_campaign_options *options = fleet->options;
	double started = uwf_clock_seconds();
	for (bool stopping = false; !uwf_child_wait(parallel, 0);) {
		uwf_child_poll(parallel, -1, TICK_MS);
		stats->seconds = uwf_clock_seconds() - started;
		options->on_progress(options, stats);
		if (stopping || !options->observer->interrupted())
			continue;
		stopping = true;
		options->observer->notice("asking the hosts to stop and send what they have");
		run_errand(fleet, stop_script, "lost");
	}
}

/** A line of the job log is: number, host, start, time, bytes sent, bytes received, status, signal.
 */
static bool has_succeeded(const char *joblog, size_t number)
{
	UWF_AUTO(uwf_freep) char *start = uwf_alloc_format("\n%zu\t", number);
	const char *at = strstr(joblog, start);
	for (int i = 0; at && i < 6; i++)
		at = strchr(at + 1, '\t');
	return at && uwf_text_starts(at, "\t0\t0\t");
}

static struct uwf_error *collect_shard(const struct fleet *fleet,
				       const struct uwf_shard_results *results, size_t number,
				       bool succeeded, struct uwf_bytes *parallel_said)
{
	UWF_AUTO(uwf_freep)
	char *archive = uwf_alloc_format("%s/result-%zu", fleet->scratch, number);
	struct stat status;
	// A shard that was told to stop before it began sends nothing.
	if (succeeded && stat(archive, &status) == 0)
		return status.st_size ? uwf_shard_results_add(results, archive) : NULL;
	UWF_AUTO(uwf_freep) char *errors = uwf_alloc_format("%s.err", archive);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes said = {0};
	uwf_error_destroy(uwf_file_read(errors, SAID_MAX_SIZE, &said));
	return uwf_error_create("no host finished it: %s",
				last_words(said.size ? &said : parallel_said));
}

static void collect(const struct fleet *fleet, const struct uwf_shard_results *results,
		    struct uwf_bytes *parallel_said)
{
	UWF_AUTO(uwf_freep) char *path = uwf_alloc_format("%s/joblog", fleet->scratch);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes joblog = {0};
	uwf_error_destroy(uwf_file_read(path, SAID_MAX_SIZE, &joblog));
	for (size_t number = 1; number <= fleet->shard_count; number++) {
		struct uwf_error *err = collect_shard(
			fleet, results, number, has_succeeded(uwf_bytes_text(&joblog), number),
			parallel_said);
		if (err && !err->hint)
			err = uwf_error_hint(err,
					     "The folder has what the shards sent. Run it again "
					     "to go on from there.");
		if (err)
			fleet->options->observer->problem(
				uwf_error_wrap(err, "shard %zu/%zu", number, fleet->shard_count));
	}
}

static struct uwf_error *run_shards(struct fleet *fleet, const struct uwf_shard_results *results)
{
	const struct uwf_campaign_options *options = fleet->options;
	for (size_t i = 0; i < fleet->hosts->count; i++)
		fleet->shard_count += fleet->is_up[i];
	if (!fleet->shard_count)
		return uwf_error_hint(
			uwf_error_create("none of the hosts can be used"),
			"Each needs ssh without a password, and perl, rsync and tar.");
	if (options->runs)
		fleet->shard_count = uwf_min(fleet->shard_count, options->runs);
	UWF_AUTO(uwf_freep) char *folder = uwf_alloc_format("%s/%s", fleet->scratch, fleet->name);
	UWF_TRY(uwf_folder_create(folder));
	UWF_TRY(uwf_host_package_write(options, fleet->shard_count, folder));
	if (options->observer->interrupted())
		return NULL;
	options->observer->notice("running %zu shard%s, one on each host", fleet->shard_count,
				  uwf_plural(fleet->shard_count));
	UWF_AUTO(uwf_child_deinit) struct uwf_child parallel = UWF_CHILD_INIT;
	UWF_TRY(start_shards(fleet, &parallel));
	await_shards(fleet, &parallel, results->stats);
	uwf_folder_drop_logs(options->folder);
	collect(fleet, results, &parallel.output);
	return NULL;
}

static struct uwf_error *check_tools(void)
{
	static const char script[] = "parallel --version | grep -q '^GNU' && command -v rsync";
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err =
		uwf_host_package_run_tool("", (const char *[]){"sh", "-c", script, NULL});
	if (!err)
		return NULL;
	return uwf_error_hint(uwf_error_create("--hosts needs GNU parallel and rsync"),
			      "Run 'apt install parallel rsync openssh-client'.");
}

struct uwf_error *uwf_hosts_run(const struct uwf_campaign_options *options,
				struct uwf_findings *findings, struct uwf_campaign_stats *stats)
{
	UWF_TRY(check_tools());
	uint64_t nonce;
	if (getrandom(&nonce, sizeof(nonce), 0) < 0)
		return uwf_error_from_errno("cannot name the campaign");
	const struct uwf_host_list *hosts = &options->hosts->list;
	UWF_AUTO(fleet_deinit)
	struct fleet fleet = {
		.options = options,
		.hosts = hosts,
		.is_up = uwf_alloc(hosts->count, sizeof(*fleet.is_up)),
		.name = uwf_alloc_format(".cache/unwindfuzz-%016" PRIx64, nonce),
	};
	UWF_TRY(uwf_scratch_folder_create(&fleet.scratch));
	for (size_t i = 0; i < hosts->count; i++)
		fleet.is_up[i] = true;
	run_errand(&fleet, greet_script, "leaving out");
	struct uwf_error *err =
		run_shards(&fleet, &(struct uwf_shard_results){options, findings, stats});
	run_errand(&fleet, clean_script, "lost");
	return err;
}
