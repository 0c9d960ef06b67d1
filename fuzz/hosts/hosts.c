#include "fuzz/hosts/hosts.h"

#include "base/text.h"
#include "fuzz/hosts/package.h"
#include "fuzz/hosts/results.h"
#include "fuzz/output/layout.h"
#include "process/tool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

enum { TICK_MS = 100, SCRIPTS_AT_ONCE = 32, OUTPUT_MAX_SIZE = 1 << 20 };
#define SCRIPT_SECONDS 90.0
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

struct cluster {
	const struct uwf_campaign_options *options;
	const struct uwf_host_list *hosts;
	/** For each host: whether it has answered so far. */
	bool *is_up;
	size_t shard_count;
	/** A local scratch folder, and the name of the campaign's folder there and on each host. */
	char *scratch, *name;
};

static void cluster_deinit(struct cluster *cluster)
{
	if (cluster->scratch)
		uwf_scratch_folder_remove(cluster->scratch);
	free(cluster->scratch);
	free(cluster->name);
	free(cluster->is_up);
}

static void begin_command(const struct cluster *cluster, struct uwf_strings *words)
{
	UWF_STRINGS_PRINTF(words, "env");
	UWF_STRINGS_PRINTF(words, HOME_VARIABLE "=%s", cluster->scratch);
	UWF_STRINGS_PRINTF(words, "parallel");
	UWF_STRINGS_PRINTF(words, "--plain");
	UWF_STRINGS_PRINTF(words, "--quote");
}

/** The script goes in as an argument, where GNU parallel does not look for its own notation. */
static void add_script(const struct cluster *cluster, struct uwf_strings *words, const char *script)
{
	const char *const tail[] = {
		"sh",  "-c",   "{1}", "sh", cluster->name, "{2}", uwf_arch_host()->name,
		":::", script, ":::"};
	for (size_t i = 0; i < UWF_COUNT(tail); i++)
		UWF_STRINGS_PRINTF(words, "%s", tail[i]);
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

static struct uwf_error *start_script(const struct cluster *cluster, const struct uwf_host *host,
				      const char *script, struct uwf_child *child)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings words = {0};
	begin_command(cluster, &words);
	UWF_STRINGS_PRINTF(&words, "--sshlogin=1/%s", host->login);
	add_script(cluster, &words, script);
	UWF_STRINGS_PRINTF(&words, "%" PRIu64,
			   host->core_count ? host->core_count : cluster->options->job_count);
	return launch(&words, child);
}

/** Runs a short script on each host that is up. One on which it fails is named, and is down. */
static void run_on_each_host(struct cluster *cluster, const char *script, const char *failure)
{
	const struct uwf_observer *observer = cluster->options->observer;
	for (size_t first = 0; first < cluster->hosts->count; first += SCRIPTS_AT_ONCE) {
		const struct uwf_host *hosts = cluster->hosts->items + first;
		bool *is_up = cluster->is_up + first;
		size_t count = uwf_min(cluster->hosts->count - first, SCRIPTS_AT_ONCE);
		struct uwf_child children[SCRIPTS_AT_ONCE];
		for (size_t i = 0; i < count; i++) {
			children[i] = UWF_CHILD_INIT;
			struct uwf_error *err =
				is_up[i] ? start_script(cluster, &hosts[i], script, &children[i])
					 : NULL;
			if (err) {
				observer->problem(err);
				is_up[i] = false;
			}
		}
		double deadline = uwf_clock_seconds() + SCRIPT_SECONDS;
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

static struct uwf_error *start_shards(const struct cluster *cluster, struct uwf_child *parallel)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings words = {0};
	begin_command(cluster, &words);
	size_t up_count = 0;
	for (size_t i = 0; i < cluster->hosts->count; i++) {
		if (cluster->is_up[i])
			UWF_STRINGS_PRINTF(&words, "--sshlogin=1/%s",
					   cluster->hosts->items[i].login);
		up_count += cluster->is_up[i];
	}
	UWF_STRINGS_PRINTF(&words, "--retries=%zu", uwf_max(up_count, 2));
	if (cluster->options->seconds > 0)
		UWF_STRINGS_PRINTF(&words, "--timeout=%.0f",
				   2 * cluster->options->seconds + SHARD_SPARE_SECONDS);
	// What follows "/./" is the path on the host.
	UWF_STRINGS_PRINTF(&words, "--transferfile=%s/./%s/" UWF_HOST_PACKAGE_ARCHIVE,
			   cluster->scratch, cluster->name);
	UWF_STRINGS_PRINTF(&words, "--transferfile=%s/./%s/" UWF_HOST_PACKAGE_SCRIPT,
			   cluster->scratch, cluster->name);
	UWF_STRINGS_PRINTF(&words, "--results=%s/result-{2}", cluster->scratch);
	UWF_STRINGS_PRINTF(&words, "--joblog=%s/joblog", cluster->scratch);
	UWF_STRINGS_PRINTF(&words, "--tmpdir=%s", cluster->scratch);
	UWF_STRINGS_PRINTF(&words, "--files");
	add_script(cluster, &words, shard_script);
	for (size_t i = 0; i < cluster->shard_count; i++)
		UWF_STRINGS_PRINTF(&words, "%zu", i + 1);
	return launch(&words, parallel);
}

static void await_shards(struct cluster *cluster, struct uwf_child *parallel,
			 struct uwf_campaign_stats *stats)
{
	const struct uwf_campaign_options *options = cluster->options;
	double started = uwf_clock_seconds();
	for (bool stopping = false; !uwf_child_wait(parallel, 0);) {
		uwf_child_poll(parallel, -1, TICK_MS);
		stats->seconds = uwf_clock_seconds() - started;
		options->on_progress(options, stats);
		if (stopping || !options->observer->interrupted())
			continue;
		stopping = true;
		options->observer->notice("asking the hosts to stop and send what they have");
		run_on_each_host(cluster, stop_script, "lost");
	}
}

/** A job log's columns: number, host, start, time, sent, received, status, signal. */
static bool has_succeeded(const char *joblog, size_t number)
{
	UWF_FORMAT(start, "\n%zu\t", number);
	const char *at = strstr(joblog, start);
	for (int i = 0; at && i < 6; i++)
		at = strchr(at + 1, '\t');
	return at && uwf_text_starts(at, "\t0\t0\t");
}

static struct uwf_error *collect_shard(const struct cluster *cluster,
				       const struct uwf_shard_results *results, size_t number,
				       bool succeeded, struct uwf_bytes *parallel_said)
{
	UWF_FORMAT(archive, "%s/result-%zu", cluster->scratch, number);
	struct stat status;
	// A shard that was told to stop before it began sends nothing.
	if (succeeded && stat(archive, &status) == 0)
		return status.st_size ? uwf_shard_results_add(results, archive) : NULL;
	UWF_FORMAT(errors, "%s.err", archive);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes said = {0};
	uwf_error_destroy(uwf_file_read(errors, OUTPUT_MAX_SIZE, &said));
	return uwf_error_create("no host finished it: %s",
				last_words(said.size ? &said : parallel_said));
}

static void collect(const struct cluster *cluster, const struct uwf_shard_results *results,
		    struct uwf_bytes *parallel_said)
{
	UWF_FORMAT(path, "%s/joblog", cluster->scratch);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes joblog = {0};
	uwf_error_destroy(uwf_file_read(path, OUTPUT_MAX_SIZE, &joblog));
	for (size_t number = 1; number <= cluster->shard_count; number++) {
		struct uwf_error *err = collect_shard(
			cluster, results, number, has_succeeded(uwf_bytes_text(&joblog), number),
			parallel_said);
		if (err && !err->hint)
			err = uwf_error_hint(err,
					     "The folder has what the shards sent. Run it again "
					     "to go on from there.");
		if (err)
			cluster->options->observer->problem(
				uwf_error_wrap(err, "shard %zu/%zu", number, cluster->shard_count));
	}
}

static struct uwf_error *run_shards(struct cluster *cluster,
				    const struct uwf_shard_results *results)
{
	const struct uwf_campaign_options *options = cluster->options;
	for (size_t i = 0; i < cluster->hosts->count; i++)
		cluster->shard_count += cluster->is_up[i];
	if (!cluster->shard_count)
		return uwf_error_hint(
			uwf_error_create("none of the hosts can be used"),
			"Each needs ssh without a password, and perl, rsync and tar.");
	if (options->runs)
		cluster->shard_count = uwf_min(cluster->shard_count, options->runs);
	UWF_FORMAT(folder, "%s/%s", cluster->scratch, cluster->name);
	UWF_TRY(uwf_folder_create(folder));
	UWF_TRY(uwf_host_package_write(options, cluster->shard_count, folder));
	if (options->observer->interrupted())
		return NULL;
	options->observer->notice("running %zu shard%s, one on each host",
				  UWF_COUNTED(cluster->shard_count));
	UWF_AUTO(uwf_child_deinit) struct uwf_child parallel = UWF_CHILD_INIT;
	UWF_TRY(start_shards(cluster, &parallel));
	await_shards(cluster, &parallel, results->stats);
	uwf_folder_drop_logs(options->folder);
	collect(cluster, results, &parallel.output);
	return NULL;
}

static struct uwf_error *check_tools(void)
{
	static const char script[] = "parallel --version | grep -q '^GNU' && command -v rsync";
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_tool_run((const char *[]){"sh", "-c", script, NULL}, NULL);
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
	UWF_AUTO(cluster_deinit)
	struct cluster cluster = {
		.options = options,
		.hosts = hosts,
		.is_up = uwf_alloc(hosts->count, sizeof(*cluster.is_up)),
		.name = uwf_alloc_format(".cache/unwindfuzz-%016" PRIx64, nonce),
	};
	UWF_TRY(uwf_scratch_folder_create(&cluster.scratch));
	for (size_t i = 0; i < hosts->count; i++)
		cluster.is_up[i] = true;
	run_on_each_host(&cluster, greet_script, "leaving out");
	struct uwf_error *err =
		run_shards(&cluster, &(struct uwf_shard_results){options, findings, stats});
	run_on_each_host(&cluster, clean_script, "lost");
	return err;
}
