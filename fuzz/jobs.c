#include "fuzz/jobs.h"

#include "core/child.h"
#include "core/file.h"
#include "corpus/case_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICK_MS = 50 };

/** What a job writes to its pipe. An error is its message, a zero byte and its hint. */
enum letter_kind { LETTER_FINDING, LETTER_LOG, LETTER_ERROR };

struct letter {
	uint64_t kind, size;
};

struct crew {
	const struct uwf_jobs *jobs;
	size_t count, running_count;
	/** In memory that the jobs share. */
	struct uwf_job *parts;
	pid_t *pids;
	struct pollfd *pipes;
	struct uwf_bytes *log;
	struct uwf_error *err;
};

static void crew_deinit(struct crew *crew)
{
	for (size_t i = 0; i < crew->count; i++) {
		if (crew->pids[i] <= 0)
			continue;
		kill(crew->pids[i], SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(crew->pids[i], NULL, 0));
		uwf_fd_close(&crew->pipes[i].fd);
	}
	if (crew->parts)
		munmap(crew->parts, crew->count * sizeof(*crew->parts));
	free(crew->pids);
	free(crew->pipes);
	uwf_error_destroy(crew->err);
}

static bool write_all(int fd, const void *data, size_t size)
{
	for (ssize_t put; size; data = (const uint8_t *)data + put, size -= (size_t)put)
		if ((put = TEMP_FAILURE_RETRY(write(fd, data, size))) <= 0)
			return false;
	return true;
}

static bool read_all(int fd, void *data, size_t size)
{
	for (ssize_t got; size; data = (uint8_t *)data + got, size -= (size_t)got)
		if ((got = TEMP_FAILURE_RETRY(read(fd, data, size))) <= 0)
			return false;
	return true;
}

static bool post(int fd, enum letter_kind kind, const struct uwf_bytes *body)
{
	struct letter letter = {kind, body->size};
	return write_all(fd, &letter, sizeof(letter)) && write_all(fd, body->data, body->size);
}

static struct uwf_error *post_finding(void *fd, const struct uwf_case *kase)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes body = {0};
	uwf_case_encode(kase, &body);
	return post(*(int *)fd, LETTER_FINDING, &body)
		       ? NULL
		       : uwf_error_from_errno("cannot hand over a finding");
}

__attribute__((noreturn)) static void be_job(const struct uwf_jobs *jobs, struct uwf_job *job,
					     int fd, pid_t parent)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	jobs->findings->forward = post_finding;
	jobs->findings->context = &fd;
	struct uwf_bytes log = {0}, text = {0};
	struct uwf_error *err = jobs->work(jobs->context, job, &log);
	if (err)
		uwf_bytes_printf(&text, "%s%c%s", err->message, '\0', err->hint ? err->hint : "");
	_exit(!post(fd, LETTER_LOG, &log) || (err && !post(fd, LETTER_ERROR, &text)));
}

static struct uwf_error *start(struct crew *crew, size_t index)
{
	uint64_t runs = crew->jobs->options->runs;
	crew->parts[index] = (struct uwf_job){
		.index = index,
		.count = crew->count,
		.runs = runs / crew->count + (index < runs % crew->count),
	};
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return uwf_error_from_errno("cannot make a pipe for job %zu", index + 1);
	fflush(NULL);
	pid_t parent = getpid(), pid = fork();
	if (pid == 0)
		be_job(crew->jobs, &crew->parts[index], ends[1], parent);
	struct uwf_error *err =
		pid < 0 ? uwf_error_from_errno("cannot start job %zu", index + 1) : NULL;
	close(ends[1]);
	if (err) {
		close(ends[0]);
		return uwf_error_hint(err, "Give -j a smaller number.");
	}
	crew->pids[index] = pid;
	crew->pipes[index] = (struct pollfd){ends[0], POLLIN, 0};
	crew->running_count++;
	return NULL;
}

static struct uwf_error *reap(struct crew *crew, size_t index)
{
	int status = 0;
	uwf_fd_close(&crew->pipes[index].fd);
	TEMP_FAILURE_RETRY(waitpid(crew->pids[index], &status, 0));
	crew->pids[index] = 0;
	crew->running_count--;
	if (!status)
		return NULL;
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(status);
	return uwf_error_hint(
		uwf_error_create("job %zu %s", index + 1, end),
		"If memory ran out, give -j a smaller number. The folder has what was "
		"found so far.");
}

static struct uwf_error *receive(struct crew *crew, size_t index)
{
	int fd = crew->pipes[index].fd;
	struct letter letter;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes body = {0};
	if (!read_all(fd, &letter, sizeof(letter)) ||
	    (letter.size && !read_all(fd, uwf_bytes_extend(&body, letter.size), letter.size)))
		return reap(crew, index);
	const char *text = uwf_bytes_text(&body);
	if (letter.kind == LETTER_LOG) {
		uwf_bytes_printf(crew->log, "== job %zu\n", index + 1);
		uwf_bytes_put(crew->log, text, body.size);
		return NULL;
	}
	if (letter.kind == LETTER_ERROR) {
		const char *hint = text + strlen(text) + 1;
		struct uwf_error *err = uwf_error_create("%s", text);
		return *hint ? uwf_error_hint(err, "%s", hint) : err;
	}
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_case_decode(uwf_reader_over(body.data, body.size), &kase));
	return uwf_findings_add(crew->jobs->findings, &kase);
}

void uwf_campaign_stats_add(struct uwf_campaign_stats *sum, const struct uwf_campaign_stats *part)
{
	double frames =
		sum->mean_frames * (double)sum->execs + part->mean_frames * (double)part->execs;
	sum->execs += part->execs;
	sum->probe_count += part->probe_count;
	sum->mean_frames = sum->execs ? frames / (double)sum->execs : 0;
	sum->coverage = uwf_max(sum->coverage, part->coverage);
	for (size_t i = 0; i < UWF_VERDICT_COUNT; i++)
		sum->verdict_counts[i] += part->verdict_counts[i];
}

static void update(struct crew *crew, double started)
{
	const struct uwf_jobs *jobs = crew->jobs;
	struct uwf_campaign_stats sum = {.seconds = uwf_clock_seconds() - started,
					 .finding_count = jobs->findings->count};
	for (size_t i = 0; i < crew->count; i++) {
		uwf_campaign_stats_add(&sum, &crew->parts[i].stats);
		crew->parts[i].stop = crew->err || jobs->options->observer->interrupted();
	}
	*jobs->stats = sum;
}

struct uwf_error *uwf_jobs_run(const struct uwf_jobs *jobs, struct uwf_bytes *log)
{
	const struct uwf_campaign_options *options = jobs->options;
	size_t count =
		options->runs ? uwf_min(options->job_count, options->runs) : options->job_count;
	UWF_AUTO(crew_deinit)
	struct crew crew = {
		.jobs = jobs,
		.count = count,
		.pids = uwf_alloc(count, sizeof(*crew.pids)),
		.pipes = uwf_alloc(count, sizeof(*crew.pipes)),
		.log = log,
	};
	void *parts = mmap(NULL, count * sizeof(*crew.parts), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (parts == MAP_FAILED)
		return uwf_error_from_errno("cannot share memory with %zu jobs", count);
	crew.parts = parts;
	double started = uwf_clock_seconds();
	for (size_t i = 0; i < count; i++)
		UWF_TRY(start(&crew, i));
	for (update(&crew, started); crew.running_count; update(&crew, started)) {
		options->on_progress(options, jobs->stats);
		if (poll(crew.pipes, count, TICK_MS) <= 0)
			continue;
		for (size_t i = 0; i < count; i++)
			if (crew.pipes[i].revents)
				crew.err = uwf_error_first(crew.err, receive(&crew, i));
	}
	return UWF_TAKE(crew.err);
}
