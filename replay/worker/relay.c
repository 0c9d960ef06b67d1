#include "replay/worker/relay.h"

#include "core/pin.h"
#include "replay/worker/link.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS_MAX = 32, COUNTED_MODULES_MAX = 16, COUNTERS_MAX_SIZE = 1 << 20 };
enum { PINNED_RUN_COUNT = 512 };

/** Both sides have 64-bit little-endian fields, with the same alignment. */
struct mailbox {
	struct uwf_edits edits;
	/** Its pointers are the worker's, and mean nothing to the fuzzer. */
	struct uwf_outcome outcome;
	uint64_t counters_size;
	uint8_t counters[COUNTERS_MAX_SIZE];
	struct uwf_frame frames[UWF_FRAMES_MAX];
};
_Static_assert(sizeof(struct mailbox) <= UWF_MAILBOX_SIZE, "it must fit in the control block");

void register_counters(uint8_t *start, uint8_t *end) __asm__("__sanitizer_cov_8bit_counters_init");

static struct {
	pid_t pid;
	int fd;
	bool keeps_close;
	struct uwf_pin pin;
	uint64_t run_count;
	struct uwf_outcome outcome;
	struct uwf_range counters[COUNTED_MODULES_MAX];
	size_t counted_module_count;
} relay;

static struct mailbox *mailbox(void)
{
	return (struct mailbox *)(void *)uwf_current.control->mailbox;
}

static void become_worker(int fd)
{
	char *argv[WORDS_MAX + 1] = {0}, *word = uwf_current.control->relay;
	for (size_t i = 0; *word && i < WORDS_MAX; i++, word += strlen(word) + 1)
		argv[i] = word;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (argv[0] && dup2(fd, UWF_FD_MESSAGES) >= 0)
		execvp(argv[0], argv);
	uwf_link_fail("cannot run the emulator: %s", strerror(errno));
}

static struct uwf_message await_worker(void)
{
	struct uwf_message message;
	int status = 0;
	if (TEMP_FAILURE_RETRY(recv(relay.fd, &message, sizeof(message), 0)) != sizeof(message)) {
		TEMP_FAILURE_RETRY(waitpid(relay.pid, &status, 0));
		uwf_link_die_as(status);
	}
	if (message.type != UWF_MESSAGE_FAILED)
		return message;
	uwf_link_send(UWF_MESSAGE_FAILED, 0);
	_exit(2);
}

void uwf_relay_start(void)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0 ||
	    (relay.pid = fork()) < 0)
		uwf_link_fail("cannot start an emulated worker: %s", strerror(errno));
	if (!relay.pid)
		become_worker(ends[1]);
	close(ends[1]);
	relay.fd = ends[0];
	await_worker();
}

static void take_counters(void)
{
	static bool is_registered;
	size_t size = uwf_min(mailbox()->counters_size, COUNTERS_MAX_SIZE);
	if (size && !is_registered)
		register_counters(mailbox()->counters, mailbox()->counters + size);
	is_registered |= size != 0;
}

void uwf_relay_keep_close(void)
{
	relay.keeps_close = true;
}

/** Now and then one run is free, so that the scheduler can move both off a busy CPU. */
static void share_cpu(void)
{
	uint64_t phase = relay.run_count++ % PINNED_RUN_COUNT;
	if (!relay.keeps_close || phase > 1)
		return;
	if (phase)
		uwf_pin_beside(&relay.pin, 0);
	else
		uwf_pin_release(&relay.pin);
	uwf_pin_share(relay.pid);
}

const struct uwf_outcome *uwf_relay_run(const struct uwf_dealt_case *dealt,
					const struct uwf_edits *edits)
{
	struct uwf_control *control = uwf_current.control;
	struct mailbox *box = mailbox();
	share_cpu();
	box->edits.count = edits->count;
	memcpy(box->edits.items, edits->items, edits->count * sizeof(*edits->items));
	control->copy_pid = relay.pid;
	struct uwf_message request = {.type = UWF_MESSAGE_RELAY, .first = dealt->index};
	TEMP_FAILURE_RETRY(send(relay.fd, &request, sizeof(request), MSG_NOSIGNAL));
	if (await_worker().flags & UWF_DONE_COLLIDED)
		return NULL;
	control->copy_pid = 0;
	take_counters();
	relay.outcome = box->outcome;
	relay.outcome.frames = box->frames;
	relay.outcome.detail = relay.outcome.subject = NULL;
	return relay.outcome.verdict < UWF_VERDICT_COUNT ? &relay.outcome : NULL;
}

void uwf_relay_note_counters(uint8_t *start, uint8_t *end)
{
	size_t count = relay.counted_module_count;
	if (count < COUNTED_MODULES_MAX &&
	    (!count || relay.counters[count - 1].start != (uint64_t)start))
		relay.counters[relay.counted_module_count++] =
			uwf_range_between((uint64_t)start, (uint64_t)end);
}

static void give_counters(struct mailbox *box)
{
	size_t done = 0;
	for (size_t i = 0; i < relay.counted_module_count; i++) {
		size_t size = uwf_min(relay.counters[i].size, COUNTERS_MAX_SIZE - done);
		memcpy(box->counters + done, (void *)relay.counters[i].start, size);
		memset((void *)relay.counters[i].start, 0, size);
		done += size;
	}
	box->counters_size = done;
}

void uwf_relay_serve(const struct uwf_dealt_case *dealt)
{
	struct mailbox *box = mailbox();
	const struct uwf_outcome *outcome = uwf_run(dealt, &box->edits, UWF_MODE_QUICK, 0);
	if (outcome) {
		box->outcome = *outcome;
		memcpy(box->frames, outcome->frames,
		       uwf_min(outcome->frame_count, UWF_FRAMES_MAX) * sizeof(*box->frames));
		give_counters(box);
	}
	uwf_link_send(UWF_MESSAGE_DONE, outcome ? 0 : UWF_DONE_COLLIDED);
}
