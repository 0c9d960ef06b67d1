#include "fuzz/engine/emulated.h"

#include "fuzz/engine/mailbox.h"
#include "process/launch.h"
#include "process/pin.h"
#include "replay/worker/channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { WORDS_MAX = 32, PINNED_RUN_COUNT = 512 };

void register_counters(uint8_t *start, uint8_t *end) __asm__("__sanitizer_cov_8bit_counters_init");

static struct {
	struct uwf_control *control;
	pid_t pid;
	int fd;
	bool shares_cpu, has_counters;
	struct uwf_pin pin;
	uint64_t run_count;
} worker;

static void await_worker(void)
{
	struct uwf_message message;
	if (TEMP_FAILURE_RETRY(recv(worker.fd, &message, sizeof(message), 0)) != sizeof(message))
		uwf_status_exit(uwf_pid_reap(worker.pid));
	if (message.type != UWF_MESSAGE_FAILED)
		return;
	uwf_channel_send(UWF_MESSAGE_FAILED, 0);
	_exit(2);
}

void uwf_emulated_start(struct uwf_control *control, bool shares_cpu)
{
	const char *argv[WORDS_MAX + 1] = {0}, *word = control->relay;
	for (size_t i = 0; *word && i < WORDS_MAX; i++, word += strlen(word) + 1)
		argv[i] = word;
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		uwf_channel_fail("cannot start an emulated worker: %s", strerror(errno));
	struct uwf_launch launch = {argv, UWF_LAUNCH_COMPANION, &ends[1], 1,
				    .first_fd = UWF_FD_MESSAGES};
	struct uwf_error *err = uwf_launch(&launch, &worker.pid);
	if (err)
		uwf_channel_fail("%s", err->message);
	close(ends[1]);
	worker.control = control;
	worker.fd = ends[0];
	worker.shares_cpu = shares_cpu;
	await_worker();
}

/** Unpin for one run now and then, so that the scheduler can move both off a busy CPU. */
static void share_cpu(void)
{
	uint64_t phase = worker.run_count++ % PINNED_RUN_COUNT;
	if (!worker.shares_cpu || phase > 1)
		return;
	if (phase)
		uwf_pin_beside(&worker.pin, 0);
	else
		uwf_pin_release(&worker.pin);
	uwf_pin_share(worker.pid);
}

const struct uwf_result *uwf_emulated_run(const struct uwf_loaded_case *base,
					  const struct uwf_edits *edits)
{
	struct uwf_mailbox *box = &worker.control->mailbox;
	share_cpu();
	uwf_mailbox_put(box, &base->id, edits);
	worker.control->copy_pid = worker.pid;
	struct uwf_message request = {.type = UWF_MESSAGE_REQUEST, .first = base->index};
	TEMP_FAILURE_RETRY(send(worker.fd, &request, sizeof(request), MSG_NOSIGNAL));
	await_worker();
	worker.control->copy_pid = 0;
	size_t size = uwf_min(box->counters_size, sizeof(box->counters));
	if (size && !worker.has_counters)
		register_counters(box->counters, box->counters + size);
	worker.has_counters |= size != 0;
	return uwf_mailbox_result(box);
}
