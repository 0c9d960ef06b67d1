// A call that has no row here ends the run as `incomplete`, since any answer would be a guess.
#include "replay/in_place/copy/calls.h"

#include "core/arch/arch_x86_64.h"
#include "replay/in_place/copy/answers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

enum { MADE_UP_FD = 1000, PERF_IOCTL_TYPE = '$', PROBE_MAX_SIZE = 4096, CLOCK_STEP_NS = 10000 };

/** Later than any time that the program has seen, on any clock. */
#define CLOCK_START_SECONDS (UINT64_C(1) << 32)

struct call {
	struct uwf_handler_run *run;
	struct uwf_pages *pages;
	uint64_t number, args[UWF_CALL_ARGUMENT_COUNT];
	struct uwf_answer *answer;
};

static int64_t refuse(const struct call *call);

/** The caller notes those of the bytes that its answer rests on. */
static int64_t peek(const struct call *call, uint64_t addr, void *buf, uint64_t size)
{
	return uwf_pages_read(call->pages, addr, buf, size) == UWF_MEM_PRESENT ? 0 : -EFAULT;
}

static int64_t get(const struct call *call, uint64_t addr, void *buf, uint64_t size)
{
	if (peek(call, addr, buf, size))
		return -EFAULT;
	if (buf)
		uwf_answer_note_read(call->answer, (struct uwf_range){addr, size}, buf);
	return 0;
}

static int64_t put(const struct call *call, uint64_t addr, const void *buf, uint64_t size)
{
	bool is_stack = uwf_run_is_stack(call->run, addr);
	if (uwf_pages_write(call->pages, addr, buf, size, is_stack) != UWF_MEM_PRESENT)
		return -EFAULT;
	uwf_answer_note_write(call->answer, (struct uwf_range){addr, size}, buf);
	return 0;
}

static int64_t put_if_asked(const struct call *call, uint64_t addr, const void *buf, uint64_t size)
{
	return addr ? put(call, addr, buf, size) : 0;
}

static int64_t succeed(const struct call *call)
{
	(void)call;
	return 0;
}

static int64_t give_fd(const struct call *call)
{
	(void)call;
	return MADE_UP_FD;
}

static int64_t give_pipe(const struct call *call)
{
	return put(call, call->args[0], (int[]){MADE_UP_FD, MADE_UP_FD + 1}, 2 * sizeof(int));
}

/** Unwinders write an address to a pipe to learn whether it can be read. */
static int64_t discard(const struct call *call)
{
	uint64_t size = uwf_min(call->args[2], INT_MAX);
	return get(call, call->args[1], NULL, size) ? -EFAULT : (int64_t)size;
}

static int64_t discard_parts(const struct call *call, uint64_t addr, uint64_t count)
{
	uint64_t total = 0;
	for (uint64_t i = 0, part[2]; i < uwf_min(count, IOV_MAX); i++) {
		if (get(call, addr + i * sizeof(part), part, sizeof(part)) ||
		    get(call, part[0], NULL, part[1]))
			return total ? (int64_t)total : -EFAULT;
		total += part[1];
	}
	return (int64_t)uwf_min(total, INT_MAX);
}

static int64_t discard_vector(const struct call *call)
{
	return discard_parts(call, call->args[1], call->args[2]);
}

static int64_t discard_message(const struct call *call)
{
	struct msghdr message;
	return get(call, call->args[1], &message, sizeof(message))
		       ? -EFAULT
		       : discard_parts(call, (uint64_t)message.msg_iov, message.msg_iovlen);
}

/** They drain that pipe first, a byte at a time. */
static int64_t read_byte(const struct call *call)
{
	call->run->was_misled = true;
	return call->args[2] == 1 ? -EAGAIN : refuse(call);
}

/** Bytes that were passed only to learn whether they can be read name no file. */
static int64_t probe_path(const struct call *call)
{
	bool is_first =
		call->number == SYS_access || call->number == SYS_stat || call->number == SYS_open;
	uint64_t addr = call->args[!is_first];
	bool is_text = true, is_absolute = false;
	size_t size = 0;
	for (uint8_t part[UWF_PAGE_SIZE], *end = NULL; !end;) {
		size_t part_size = UWF_PAGE_SIZE - (addr + size) % UWF_PAGE_SIZE;
		if (size >= PATH_MAX)
			return -ENAMETOOLONG;
		if (peek(call, addr + size, part, part_size))
			return -EFAULT;
		is_absolute |= !size && *part == '/';
		end = memchr(part, 0, part_size);
		uwf_answer_note_read(
			call->answer,
			(struct uwf_range){addr + size, end ? (size_t)(end - part) + 1 : part_size},
			part);
		for (size_t i = 0; i < part_size && part[i]; i++, size++)
			is_text &= part[i] >= ' ' && part[i] <= '~';
	}
	return size && (is_text || is_absolute) ? refuse(call) : -ENOENT;
}

static int64_t open_to_write(const struct call *call)
{
	const uint64_t *args = call->args + (call->number == SYS_openat);
	if (get(call, args[0], NULL, 1))
		return -EFAULT;
	return (args[1] & O_ACCMODE) == O_WRONLY || args[1] & O_TRUNC ? MADE_UP_FD
								      : probe_path(call);
}

/** stdio asks this before it first writes to a stream. */
static int64_t describe_fd(const struct call *call)
{
	struct stat status = {.st_mode = S_IFIFO | 0600, .st_nlink = 1, .st_blksize = 4096};
	if (call->number == SYS_fstat)
		return put(call, call->args[1], &status, sizeof(status));
	return call->args[3] & AT_EMPTY_PATH ? put(call, call->args[2], &status, sizeof(status))
					     : probe_path(call);
}

static int64_t control_fd(const struct call *call)
{
	int command = (int)call->args[1];
	bool is_setting = call->number == SYS_ioctl ? _IOC_TYPE(command) == PERF_IOCTL_TYPE &&
							      !(_IOC_DIR(command) & _IOC_READ)
						    : command == F_SETFD || command == F_SETFL;
	return is_setting ? 0 : refuse(call);
}

static int64_t identify(const struct call *call)
{
	const struct uwf_handler_entry *entry = &call->run->copy->entry;
	return call->number == SYS_gettid ? entry->tid : entry->pid;
}

static int64_t locate_cpu(const struct call *call)
{
	uint32_t zero = 0;
	return put_if_asked(call, call->args[0], &zero, sizeof(zero)) |
	       put_if_asked(call, call->args[1], &zero, sizeof(zero));
}

static int64_t tell_time(const struct call *call)
{
	struct uwf_handler_run *run = call->run;
	uint64_t ns = ++run->clock_reading_count * CLOCK_STEP_NS + run->slept_microseconds * 1000;
	uint64_t time[2] = {CLOCK_START_SECONDS + ns / 1000000000, ns % 1000000000};
	if (call->number == SYS_clock_gettime)
		return put(call, call->args[1], time, sizeof(time));
	if (call->number == SYS_time)
		return put_if_asked(call, call->args[0], time, sizeof(*time)) ? -EFAULT
									      : (int64_t)*time;
	time[1] /= 1000;
	return put_if_asked(call, call->args[0], time, sizeof(time));
}

static int64_t tell_usage(const struct call *call)
{
	return put(call, call->args[1], &(struct rusage){0}, sizeof(struct rusage));
}

static int64_t set_timer(const struct call *call)
{
	return put_if_asked(call, call->args[call->number == SYS_setitimer ? 2 : 3],
			    &(struct itimerval){0}, sizeof(struct itimerval));
}

static int64_t sleep_for(const struct call *call, uint64_t addr, bool is_absolute)
{
	uint64_t time[2];
	if (get(call, addr, time, sizeof(time)))
		return -EFAULT;
	uint64_t seconds = is_absolute ? time[0] - uwf_min(time[0], CLOCK_START_SECONDS) : time[0];
	uint64_t length = uwf_min(seconds, UINT32_MAX) * 1000000 + time[1] % 1000000000 / 1000;
	struct uwf_handler_run *run = call->run;
	run->slept_microseconds = is_absolute ? uwf_max(run->slept_microseconds, length)
					      : run->slept_microseconds + length;
	return 0;
}

static int64_t pause_thread(const struct call *call)
{
	call->run->wait_count++;
	if (call->number == SYS_sched_yield)
		return 0;
	return call->number == SYS_nanosleep
		       ? sleep_for(call, call->args[0], false)
		       : sleep_for(call, call->args[2], call->args[1] & TIMER_ABSTIME);
}

static int64_t use_futex(const struct call *call)
{
	struct uwf_handler_run *run = call->run;
	int operation = (int)call->args[1] & FUTEX_CMD_MASK;
	if (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET)
		return 0;
	bool compares = operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
	if (!compares && operation != FUTEX_LOCK_PI)
		return refuse(call);
	uint32_t value;
	if (get(call, call->args[0], &value, sizeof(value)))
		return -EFAULT;
	if (compares && value != (uint32_t)call->args[2])
		return -EAGAIN;
	if (run->copy->entry.thread_count > 1 ||
	    uwf_pages_flags(call->pages, call->args[0]) & UWF_MAP_SHARED)
		uwf_run_end(run, UWF_RUN_UNTESTABLE,
			    "it waited for a thread that the copy does not have");
	else if (!call->args[3])
		uwf_run_give_up(
			run, UWF_RUN_OVER_TIME,
			"it waited for a lock, and the program has no other thread to release it");
	else
		sleep_for(call, call->args[3], operation != FUTEX_WAIT);
	return -ETIMEDOUT;
}

static void note_own_blocking(struct uwf_handler_run *run, int how, uint64_t given)
{
	bool names_it = given & uwf_signal_bit(run->copy->snapshot->signal);
	// Going back to the mask that it started with is how a handler ends such a stretch.
	if (how == SIG_SETMASK)
		run->blocks_own_signal = names_it && given != run->copy->entry.mask;
	else if (names_it)
		run->blocks_own_signal = how == SIG_BLOCK;
}

static int64_t mask_signals(const struct call *call)
{
	uint64_t old = call->run->mask, given;
	int how = (int)call->args[0];
	if (call->args[3] != sizeof(given))
		return -EINVAL;
	if (call->args[1]) {
		// Abseil relies on this order to learn whether an address can be read.
		if (get(call, call->args[1], &given, sizeof(given)))
			return -EFAULT;
		if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK)
			return -EINVAL;
		call->run->mask = how == SIG_BLOCK     ? old | given
				  : how == SIG_UNBLOCK ? old & ~given
						       : given;
		note_own_blocking(call->run, how, given);
	}
	return put_if_asked(call, call->args[2], &old, sizeof(old));
}

static int64_t set_action(const struct call *call)
{
	size_t index = uwf_fault_signal_index((uint32_t)call->args[0]);
	struct uwf_action other = {0};
	struct uwf_action *action =
		index < UWF_FAULT_SIGNAL_COUNT ? &call->run->fault_actions[index] : &other;
	struct uwf_action old = *action;
	if (call->args[1] && get(call, call->args[1], action, sizeof(*action)))
		return -EFAULT;
	return put_if_asked(call, call->args[2], &old, sizeof(old));
}

static int64_t set_signal_stack(const struct call *call)
{
	struct uwf_range *range = &call->run->signal_stack;
	bool is_on = uwf_range_has(*range, uwf_run_reg(call->run, UWF_RSP));
	stack_t given, old = {0};
	old.ss_sp = (void *)range->start;
	old.ss_size = range->size;
	old.ss_flags = is_on ? SS_ONSTACK : range->size ? 0 : SS_DISABLE;
	if (call->args[0]) {
		if (get(call, call->args[0], &given, sizeof(given)))
			return -EFAULT;
		if (is_on)
			return -EPERM;
		*range = (struct uwf_range){(uint64_t)given.ss_sp,
					    given.ss_flags & SS_DISABLE ? 0 : given.ss_size};
	}
	return put_if_asked(call, call->args[1], &old, sizeof(old));
}

static int64_t send_signal(const struct call *call)
{
	const struct uwf_handler_entry *entry = &call->run->copy->entry;
	bool names_both = call->number == SYS_tgkill || call->number == SYS_rt_tgsigqueueinfo;
	uint32_t target = (uint32_t)call->args[names_both],
		 signal = (uint32_t)call->args[names_both + 1];
	bool is_to_thread = names_both || call->number == SYS_tkill;
	bool is_fatal = signal == SIGABRT || signal == SIGKILL ||
			uwf_fault_signal_index(signal) < UWF_FAULT_SIGNAL_COUNT;
	if (is_fatal && target == (is_to_thread ? entry->tid : entry->pid))
		uwf_run_crash(call->run, (struct uwf_fault){.signal = signal, .code = SI_TKILL});
	return 0;
}

static int64_t end_process(const struct call *call)
{
	uwf_run_give_up(call->run, UWF_RUN_DIED, "the process exited with status %d",
			(int)(call->args[0] & 0xff));
	return 0;
}

static bool hold(const struct call *call, uint64_t size)
{
	struct uwf_handler_run *run = call->run;
	uint64_t limit = run->limits->memory_limit_size;
	if (size > limit - run->held_size)
		uwf_run_give_up(run, UWF_RUN_OVER_MEMORY,
				"its memory grew past the limit of %" PRIu64 " MiB", limit >> 20);
	else
		run->held_size += size;
	return !run->over;
}

/** Even a handler for a fault may do this in order to recover, so it is no sign of a crash. */
static int64_t refuse_remapping(const struct call *call)
{
	uwf_run_end(call->run, UWF_RUN_UNTESTABLE, "it changed the program's mappings");
	return -EPERM;
}

static uint32_t access_of(uint64_t protection)
{
	return (protection & PROT_READ ? UWF_MAP_READ : 0u) |
	       (protection & PROT_WRITE ? UWF_MAP_WRITE : 0u);
}

static bool is_own_memory(const struct call *call)
{
	return uwf_range_covers(uwf_pages_arena(call->pages), call->args[0], call->args[1]);
}

static struct uwf_range pages_of(const struct call *call)
{
	return (struct uwf_range){call->args[0], uwf_page_ceil(call->args[1])};
}

/** Notes what a real call did to the handler's own memory, unless its @result is an error. */
static int64_t note_change(const struct call *call, int64_t result, uint32_t mask, uint32_t flags)
{
	if (result >= 0)
		uwf_pages_note_change(call->pages,
				      (struct uwf_page_change){pages_of(call), mask, flags});
	return result;
}

/** Only for the handler's own memory. */
static int64_t pass_on(const struct call *call)
{
	call->answer->is_unique = true;
	return uwf_sandbox_call(call->run->sandbox, (long)call->number, call->args);
}

static int64_t map_memory(const struct call *call)
{
	bool is_fixed = call->args[3] & MAP_FIXED;
	if (is_fixed && !is_own_memory(call))
		return refuse_remapping(call);
	if (!(call->args[3] & MAP_ANONYMOUS) || call->args[2] & PROT_EXEC)
		return refuse(call);
	if (!call->args[1])
		return -EINVAL;
	if (!hold(call, call->args[2] & PROT_WRITE ? call->args[1] : 0))
		return refuse(call);
	uint32_t access = access_of(call->args[2]);
	if (is_fixed) {
		bool is_done = uwf_sandbox_map(call->run->sandbox, pages_of(call),
					       call->args[2] & (PROT_READ | PROT_WRITE));
		return note_change(call, is_done ? (int64_t)call->args[0] : -EINVAL, UINT32_MAX,
				   access | UWF_PAGE_EXISTS);
	}
	uint64_t addr = uwf_pages_allocate(call->pages, call->args[1], access);
	return addr ? (int64_t)addr : refuse(call);
}

static int64_t protect_memory(const struct call *call)
{
	if (!is_own_memory(call) || call->args[2] & PROT_EXEC)
		return refuse_remapping(call);
	hold(call, call->args[2] & PROT_WRITE ? call->args[1] : 0);
	return note_change(call, pass_on(call), UWF_MAP_ACCESS, access_of(call->args[2]));
}

static int64_t unmap_memory(const struct call *call)
{
	struct uwf_range range = pages_of(call);
	if (is_own_memory(call)) {
		call->run->held_size -= uwf_min(call->run->held_size, call->args[1]);
		return note_change(call, pass_on(call), UINT32_MAX, 0);
	}
	if (range.start % UWF_PAGE_SIZE || !uwf_range_is_valid(range) ||
	    uwf_range_end(range) > uwf_arch_x86_64.user_end_addr)
		return -EINVAL;
	if (uwf_range_overlap(range, uwf_pages_arena(call->pages)).size)
		return refuse_remapping(call);
	uwf_pages_unmap(call->pages, range);
	return 0;
}

/** malloc() goes on with mmap() when it is refused these. */
static int64_t refuse_growth(const struct call *call)
{
	call->run->was_misled = true;
	return call->number == SYS_brk ? 0 : -ENOMEM;
}

/** The calls that unwinders use to learn whether memory is mapped. */
static int64_t probe_memory(const struct call *call)
{
	uint64_t addr = call->args[0], off = addr % UWF_PAGE_SIZE;
	uint64_t count = uwf_page_ceil(call->args[1] + off) / UWF_PAGE_SIZE;
	if (off && call->number != SYS_munlock)
		return -EINVAL;
	bool populates =
		call->number == SYS_madvise && (int)call->args[2] == UWF_MADV_POPULATE_READ;
	uint8_t resident[PROBE_MAX_SIZE];
	for (uint64_t i = 0; i < uwf_min(count, PROBE_MAX_SIZE); i++, addr += UWF_PAGE_SIZE) {
		uint32_t flags = uwf_pages_describe(call->pages, addr);
		int error = uwf_page_test(populates ? UWF_TEST_POPULATE : UWF_TEST_MAPPING, flags);
		if (error)
			return -error;
		resident[i] = uwf_page_is_resident(flags);
	}
	if (call->number != SYS_mincore)
		return 0;
	return count > PROBE_MAX_SIZE ? refuse(call) : put(call, call->args[2], resident, count);
}

static int64_t advise(const struct call *call)
{
	int advice = (int)call->args[2];
	bool guards = advice == UWF_MADV_GUARD_INSTALL;
	if (guards || advice == UWF_MADV_GUARD_REMOVE)
		return is_own_memory(call) ? note_change(call, pass_on(call), UWF_MAP_GUARD,
							 guards ? UWF_MAP_GUARD : 0)
					   : refuse_remapping(call);
	return advice == MADV_DONTNEED && is_own_memory(call) ? pass_on(call) : probe_memory(call);
}

static int64_t read_own_memory(const struct call *call)
{
	const struct uwf_handler_entry *entry = &call->run->copy->entry;
	uint32_t pid = (uint32_t)call->args[0];
	uint64_t to[2], from[2], done = 0;
	if ((pid != entry->pid && pid != entry->tid) || call->args[2] != 1 ||
	    call->args[4] > IOV_MAX)
		return refuse(call);
	if (get(call, call->args[1], to, sizeof(to)))
		return -EFAULT;
	for (uint64_t i = 0; i < call->args[4]; i++) {
		if (get(call, call->args[3] + i * sizeof(from), from, sizeof(from)))
			return -EFAULT;
		for (uint64_t size; from[1] && done < to[1]; from[0] += size, from[1] -= size) {
			uint8_t buf[UWF_PAGE_SIZE];
			size = uwf_min(uwf_min(from[1], to[1] - done),
				       UWF_PAGE_SIZE - from[0] % UWF_PAGE_SIZE);
			if (uwf_page_test(UWF_TEST_REMOTE_READ,
					  uwf_pages_describe(call->pages, from[0])) ||
			    get(call, from[0], buf, size) || put(call, to[0] + done, buf, size))
				return done ? (int64_t)done : -EFAULT;
			done += size;
		}
	}
	return (int64_t)done;
}

static int64_t return_from_signal(const struct call *call)
{
	uwf_run_return(call->run);
	return (int64_t)uwf_run_reg(call->run, UWF_RAX);
}

#define ROW(name, answer) [SYS_##name] = {#name, answer, false, 0}
/** Its answer depends on no later argument, and on no state of the run that answers.h leaves out.
 */
#define CACHED(name, answer, argument_count) [SYS_##name] = {#name, answer, true, argument_count}

// clang-format off
static const struct {
	const char *name;
	int64_t (*answer)(const struct call *call);
	bool is_cached;
	uint8_t argument_count;
} rows[] = {
	// What would change the world outside is dropped, and succeeds.
	CACHED(write, discard, 3), CACHED(pwrite64, discard, 3), CACHED(sendto, discard, 3),
	CACHED(writev, discard_vector, 3), ROW(pwritev, discard_vector), ROW(pwritev2, discard_vector),
	ROW(process_vm_writev, discard_vector), ROW(sendmsg, discard_message),
	ROW(open, open_to_write), ROW(openat, open_to_write), ROW(creat, give_fd), ROW(dup, give_fd),
	ROW(socket, give_fd), ROW(pipe, give_pipe), ROW(pipe2, give_pipe), ROW(connect, succeed),
	ROW(shutdown, succeed), ROW(close, succeed), ROW(fsync, succeed), ROW(fdatasync, succeed),
	ROW(lseek, succeed), ROW(truncate, succeed), ROW(ftruncate, succeed), ROW(flock, succeed),
	ROW(unlink, succeed), ROW(unlinkat, succeed), ROW(rename, succeed), ROW(renameat, succeed),
	ROW(mkdir, succeed), ROW(mkdirat, succeed), ROW(fcntl, control_fd), ROW(ioctl, control_fd),
	ROW(alarm, succeed), ROW(setitimer, set_timer), ROW(timer_settime, set_timer),
	ROW(timer_getoverrun, succeed), ROW(kill, send_signal), ROW(tkill, send_signal),
	ROW(tgkill, send_signal), ROW(rt_sigqueueinfo, send_signal),
	ROW(rt_tgsigqueueinfo, send_signal),
	// What concerns the thread itself is played out.
	ROW(rt_sigreturn, return_from_signal), CACHED(rt_sigprocmask, mask_signals, 4),
	ROW(rt_sigaction, set_action), ROW(sigaltstack, set_signal_stack), CACHED(getpid, identify, 0),
	CACHED(gettid, identify, 0), ROW(getcpu, locate_cpu), ROW(clock_gettime, tell_time),
	ROW(gettimeofday, tell_time), ROW(time, tell_time), ROW(getrusage, tell_usage),
	ROW(sched_yield, pause_thread), ROW(nanosleep, pause_thread),
	ROW(clock_nanosleep, pause_thread), ROW(futex, use_futex), ROW(exit, end_process),
	ROW(exit_group, end_process), ROW(mmap, map_memory), ROW(mprotect, protect_memory),
	ROW(munmap, unmap_memory), ROW(brk, refuse_growth), ROW(mremap, refuse_growth),
	CACHED(msync, probe_memory, 2), CACHED(madvise, advise, 3), CACHED(mincore, probe_memory, 3),
	CACHED(munlock, probe_memory, 2), CACHED(faccessat, probe_path, 2),
	CACHED(faccessat2, probe_path, 2), CACHED(stat, probe_path, 1), CACHED(access, probe_path, 1),
	CACHED(process_vm_readv, read_own_memory, 5), CACHED(read, read_byte, 3),
	ROW(fstat, describe_fd), ROW(newfstatat, describe_fd),
	// These are here only for their names.
	ROW(clone, refuse), ROW(clone3, refuse), ROW(fork, refuse), ROW(vfork, refuse),
	ROW(execve, refuse), ROW(ptrace, refuse), ROW(wait4, refuse), ROW(waitid, refuse),
	ROW(poll, refuse), ROW(readlink, refuse), ROW(pread64, refuse), ROW(recvfrom, refuse),
	ROW(prctl, refuse), ROW(getppid, refuse), ROW(getuid, refuse), ROW(getrandom, refuse),
};
// clang-format on

static int64_t refuse(const struct call *call)
{
	const char *name = call->number < UWF_COUNT(rows) ? rows[call->number].name : NULL;
	if (name)
		uwf_run_give_up(call->run, UWF_RUN_UNTESTABLE,
				"it made a call to %s that a copy cannot answer", name);
	else
		uwf_run_give_up(call->run, UWF_RUN_UNTESTABLE,
				"it made system call %" PRIu64 ", which a copy cannot answer",
				call->number);
	return -ENOSYS;
}

void uwf_run_answer_call(struct uwf_handler_run *run)
{
	struct uwf_answer answer;
	struct call call = {run, &run->copy->pages, uwf_run_reg(run, UWF_RAX), {0}, &answer};
	uwf_regs_get_arguments(&run->sandbox->regs, call.args);
	bool is_known = call.number < UWF_COUNT(rows) && rows[call.number].answer;
	uwf_answer_init(&answer, run, is_known ? rows[call.number].argument_count : 0);
	int64_t result = (is_known ? rows[call.number].answer : refuse)(&call);
	run->sandbox->regs.value[UWF_RAX] = (uint64_t)result;
	if (is_known && rows[call.number].is_cached)
		uwf_answers_add(run, &answer);
}
