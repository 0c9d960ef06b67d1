#include "fuzz/jobs.h"

#include "corpus/case_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TICK_MS = 50 };

/** What a job writes to its pipe. An error is its message, a zero byte and its hint. */
enum message_kind { MESSAGE_FINDING, MESSAGE_LOG, MESSAGE_ERROR };

struct message {
	uint64_t kind, size;
};

struct pool {
	const struct uwf_jobs *jobs;
	size_t count, running_count;
	/** In memory that the jobs share. */
	struct uwf_job *parts;
	pid_t *pids;
	struct pollfd *pipes;
	struct uwf_bytes *log;
	struct uwf_error *err;
};

static void pool_deinit(struct pool *pool)
{
	for (size_t i = 0; i < pool->count; i++) {
		if (pool->pids[i] <= 0)
			continue;
		uwf_pid_kill(pool->pids[i]);
		uwf_fd_close(&pool->pipes[i].fd);
	}
	if (pool->parts)
		munmap(pool->parts, pool->count * sizeof(*pool->parts));
	free(pool->pids);
	free(pool->pipes);
	uwf_error_destroy(pool->err);
}

static bool read_all(int fd, void *data, size_t size)
{
	for (ssize_t got; size; data = (uint8_t *)data + got, size -= (size_t)got)
		if ((got = TEMP_FAILURE_RETRY(read(fd, data, size))) <= 0)
			return false;
	return true;
}

static bool post(int fd, enum message_kind kind, const struct uwf_bytes *body)
{
	struct message message = {kind, body->size};
	return uwf_fd_write(fd, &message, sizeof(message)) &&
	       uwf_fd_write(fd, body->data, body->size);
}

static struct uwf_error *post_finding(void *fd, const struct uwf_case *kase)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes body = {0};
	uwf_case_encode(kase, &body);
	return post(*(int *)fd, MESSAGE_FINDING, &body)
		       ? NULL
		       : uwf_error_from_errno("cannot hand over a finding");
}

__attribute__((noreturn)) static void be_job(const struct uwf_jobs *jobs, struct uwf_job *job,
					     int fd)
{
	jobs->findings->forward = post_finding;
	jobs->findings->context = &fd;
	struct uwf_bytes log = {0}, text = {0};
	struct uwf_error *err = jobs->work(jobs->context, job, &log);
	if (err)
		uwf_bytes_printf(&text, "%s%c%s", err->message, '\0', err->hint ? err->hint : "");
	_exit(!post(fd, MESSAGE_LOG, &log) || (err && !post(fd, MESSAGE_ERROR, &text)));
}

static struct uwf_error *start(struct pool *pool, size_t index)
{
	uint64_t runs = pool->jobs->options->runs;
	pool->parts[index] = (struct uwf_job){
		.index = index,
		.count = pool->count,
		.runs = runs / pool->count + (index < runs % pool->count),
	};
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return uwf_error_from_errno("cannot make a pipe for job %zu", index + 1);
	fflush(NULL);
	pid_t pid = uwf_launch_fork(SIGKILL);
	if (pid == 0)
		be_job(pool->jobs, &pool->parts[index], ends[1]);
	struct uwf_error *err =
		pid < 0 ? uwf_error_from_errno("cannot start job %zu", index + 1) : NULL;
	close(ends[1]);
	if (err) {
		close(ends[0]);
		return uwf_error_hint(err, "Give -j a smaller number.");
	}
	pool->pids[index] = pid;
	pool->pipes[index] = (struct pollfd){ends[0], POLLIN, 0};
	pool->running_count++;
	return NULL;
}

static struct uwf_error *reap(struct pool *pool, size_t index)
{
	uwf_fd_close(&pool->pipes[index].fd);
	int status = uwf_pid_reap(pool->pids[index]);
	pool->pids[index] = 0;
	pool->running_count--;
	if (!status)
		return NULL;
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(status);
	return uwf_error_hint(
		uwf_error_create("job %zu %s", index + 1, end),
		"If memory ran out, give -j a smaller number. The folder has what was "
		"found so far.");
}

static struct uwf_error *receive(struct pool *pool, size_t index)
{
	int fd = pool->pipes[index].fd;
	struct message message;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes body = {0};
	if (!read_all(fd, &message, sizeof(message)) ||
	    (message.size && !read_all(fd, uwf_bytes_extend(&body, message.size), message.size)))
		return reap(pool, index);
	const char *text = uwf_bytes_text(&body);
	if (message.kind == MESSAGE_LOG) {
		uwf_bytes_printf(pool->log, "== job %zu\n", index + 1);
		uwf_bytes_put(pool->log, text, body.size);
		return NULL;
	}
	if (message.kind == MESSAGE_ERROR) {
		const char *hint = text + strlen(text) + 1;
		struct uwf_error *err = uwf_error_create("%s", text);
		return *hint ? uwf_error_hint(err, "%s", hint) : err;
	}
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_case_decode(uwf_reader_over(body.data, body.size), &kase));
	return uwf_findings_add(pool->jobs->findings, &kase);
}

void uwf_campaign_stats_add(struct uwf_campaign_stats *sum, const struct uwf_campaign_stats *part)
{
	double frames =
		sum->mean_frames * (double)sum->execs + part->mean_frames * (double)part->execs;
	sum->execs += part->execs;
	sum->mutated_count += part->mutated_count;
	uwf_tested_add(&sum->tested, &part->tested);
	sum->probe_count += part->probe_count;
	sum->mean_frames = sum->execs ? frames / (double)sum->execs : 0;
	sum->coverage = uwf_max(sum->coverage, part->coverage);
	for (size_t i = 0; i < UWF_VERDICT_COUNT; i++)
		sum->verdict_counts[i] += part->verdict_counts[i];
}

static void update(struct pool *pool, double started)
{
	const struct uwf_jobs *jobs = pool->jobs;
	struct uwf_campaign_stats sum = {.seconds = uwf_clock_seconds() - started,
					 .finding_count = jobs->findings->count};
	UWF_EACH(part, pool->parts, pool->count) {
		uwf_campaign_stats_add(&sum, &part->stats);
		part->stop = pool->err || jobs->options->observer->interrupted();
	}
	*jobs->stats = sum;
}

struct uwf_error *uwf_jobs_run(const struct uwf_jobs *jobs, struct uwf_bytes *log)
{
	const struct uwf_campaign_options *options = jobs->options;
	size_t count =
		options->runs ? uwf_min(options->job_count, options->runs) : options->job_count;
	UWF_AUTO(pool_deinit)
	struct pool pool = {
		.jobs = jobs,
		.count = count,
		.pids = uwf_alloc(count, sizeof(*pool.pids)),
		.pipes = uwf_alloc(count, sizeof(*pool.pipes)),
		.log = log,
	};
	void *parts = mmap(NULL, count * sizeof(*pool.parts), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (parts == MAP_FAILED)
		return uwf_error_from_errno("cannot share memory with %zu jobs", count);
	pool.parts = parts;
	double started = uwf_clock_seconds();
	for (size_t i = 0; i < count; i++)
		UWF_TRY(start(&pool, i));
	for (update(&pool, started); pool.running_count; update(&pool, started)) {
		options->on_progress(options, jobs->stats);
		if (poll(pool.pipes, count, TICK_MS) <= 0)
			continue;
		for (size_t i = 0; i < count; i++)
			if (pool.pipes[i].revents)
				pool.err = uwf_error_first(pool.err, receive(&pool, i));
	}
	return UWF_TAKE(pool.err);
}
