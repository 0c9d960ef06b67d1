/**
 * What a supervisor and its worker share. All fields have fixed widths, so the two may be built for
 * different architectures. A target can scribble on any of it, so the supervisor trusts none of it.
 */
#pragma once

#include <signal.h>

#include "process/watchdog.h"
#include "verdict/walk.h"

/** The descriptors that a worker starts with. Its one argument is the target's shared object. */
enum {
	/** A socket for struct uwf_message. */
	UWF_FD_MESSAGES = 3,
	/** The pages of every module so far. It only grows. */
	UWF_FD_MODULES,
	/** The cases to run, as records: see replay/supervisor/batch.h. */
	UWF_FD_BATCH,
	/** struct uwf_control. */
	UWF_FD_CONTROL,
	UWF_WORKER_FD_COUNT = UWF_FD_CONTROL - UWF_FD_MESSAGES + 1,
};

/** Linux puts libraries in the top TiB. This far below, an address differs from theirs in two bits.
 */
#define UWF_CLEARING_SIZE (UINT64_C(6) << 40)

enum uwf_message_type {
	/** From the worker: the target is loaded and described in the control block. */
	UWF_MESSAGE_READY = 1,
	/** From the worker: it cannot go on, for the reason in the control block's `text`. */
	UWF_MESSAGE_FAILED,
	/** To the worker: do jobs `first` to `end`. Job N is case N / 2 with filler N % 2. */
	UWF_MESSAGE_RUN,
	/** From the worker: the control block holds the results of some or all of them. */
	UWF_MESSAGE_DONE,
	/** From a fuzzing worker: judge the current input. */
	UWF_MESSAGE_CANDIDATE,
	/** To a fuzzing worker: go on. */
	UWF_MESSAGE_CONTINUE,
	/** From a fuzzer: do what fuzz/coverage/shared.h says, and let it go on. */
	UWF_MESSAGE_BREAKPOINT,
	/** From a fuzzer, to its supervisor or its emulated worker: do the run in the mailbox. */
	UWF_MESSAGE_REQUEST,
};

enum uwf_message_flags {
	/** RUN: give the target its full time, and let a cycle run on to see whether it ends. */
	UWF_RUN_PATIENT = 1 << 0,
	/** DONE: abandoned runs have left this worker unfit for another. */
	UWF_DONE_RETIRING = 1 << 1,
	/** DONE: the next case needs addresses that this worker itself occupies. */
	UWF_DONE_COLLIDED = 1 << 2,
	/** RUN: as `takes_shortcuts` in struct uwf_target_spec. */
	UWF_RUN_SHORTCUTS = 1 << 3,
};

struct uwf_message {
	uint32_t type, flags, first, end;
};

/** The subject of a crash that a sanitizer reported on standard error. */
#define UWF_SANITIZER_SUBJECT "sanitizer"

/** Makes a worker abandon the run whose `beat` is `hung_beat`. */
#define UWF_HANG_SIGNAL SIGXCPU

/** A fuzzer's first argument, in place of a shared object, if its supervisor does every run. */
#define UWF_IN_PLACE_ARGUMENT "--in-place"
#define UWF_EXTERNAL_ARGUMENT "--external"

enum uwf_request_status {
	UWF_REQUEST_DONE,
	/** This base cannot be run. */
	UWF_REQUEST_UNFIT,
	/** No more runs can be done. */
	UWF_REQUEST_FAILED,
};

/** One quick run that a fuzzer asks of another process. Both architectures lay it out alike. */
struct uwf_mailbox {
	/** uwf_id_key() of the base. */
	uint64_t base_key;
	struct uwf_edits edits;

	uint32_t status;
	/** Its pointers mean nothing in another process. */
	struct uwf_result result;
	/** In place: the base has had its share of the time, and a hash of all that was written. */
	bool ends_time_slice;
	uint64_t write_digest;
	/** From an emulated worker: the target's coverage counters. */
	uint64_t counters_size;
	uint8_t counters[1 << 20];
	struct uwf_frame frames[UWF_FRAMES_MAX];
};

enum { UWF_CONTROL_AREA_SIZE = 64 << 20 };

#define UWF_CONTROL_CANARY UINT64_C(0x6c6165732d667775)

struct uwf_control {
	/** UWF_CONTROL_CANARY. Anything else means that a target has written over the worker. */
	volatile uint64_t canary;
	/** Set by the supervisor. The batch's version changes whenever its content does. */
	uint64_t batch_version, batch_size;
	uint64_t timeout_ms, memory_limit_size, stack_budget_size;
	/** enum uwf_stack_choice */
	uint64_t stack_choice;
	/** Each may be empty: the handler's symbol, a library to load first, and calls to allow. */
	char symbol[1024], own_library_path[4096], allowed_calls[1024];
	/** The ELF address of `symbol`, which need not be exported. */
	uint64_t symbol_offset;
	/** The ELF machine of a worker that runs under an emulator, or 0. */
	uint64_t emulated_machine;
	/** Empty, or the command by which a fuzzer starts it: strings, and then an empty one. */
	char relay[32768];
	volatile uint64_t hung_beat;

	/** Changes with every run, and now and then in a long walk. */
	volatile uint64_t beat;
	/** How long the target may go without a beat. 0 while it is not running. */
	volatile uint64_t limit_ms;
	/** Whether the target has been entered since the supervisor's last message. */
	volatile uint64_t has_entered;
	uint64_t results_size;
	/** The forked copy of the worker, or the emulated one, that runs the target, or 0. */
	volatile int32_t copy_pid;
	/** Set by that copy: one more than the flags of its job's UWF_MESSAGE_DONE. */
	uint32_t copy_flags;
	/** And how many jobs it has done. */
	uint32_t copy_job_count;

	uint32_t native, flags;
	char name[60];
	/** The file of the library under test. */
	char library_path[4096];
	char text[4096];

	/** UWF_TAG_RESULT records when replaying, and struct uwf_shared_state when fuzzing. */
	_Alignas(64) uint8_t area[UWF_CONTROL_AREA_SIZE];
	_Alignas(64) struct uwf_mailbox mailbox;
};

/** Copies a text field of the control block, which may lack its terminator. The caller frees it. */
#define UWF_CONTROL_TEXT(field) uwf_reader_text(uwf_reader_over(field, sizeof(field)))

/** Maps a new control block, or the one at @fd. Returns NULL, with errno set, on failure. */
struct uwf_control *uwf_control_create(int *fd_out);
struct uwf_control *uwf_control_map(int fd);

/** Appends to the results in `area`. Allocates nothing, since the heap may be damaged. */
void uwf_control_put_result(struct uwf_control *control, const struct uwf_result *result);
/** Appends up to @limit of those to @results. */
void uwf_control_take_results(const struct uwf_control *control, size_t limit,
			      struct uwf_results *results);

/**
 * Call it at every tick, for the process @pid that runs the target. It sends UWF_HANG_SIGNAL to a
 * run that has made no progress for @limit_ms, and returns false if that has been ignored for long.
 */
bool uwf_control_watch(struct uwf_control *control, struct uwf_watchdog *watchdog, pid_t pid,
		       uint64_t limit_ms);
