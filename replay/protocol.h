/**
 * What a supervisor and its worker share. All fields have fixed widths, so the two may be built for
 * different architectures. A target can scribble on any of it, so the supervisor trusts none of it.
 */
#pragma once

#include <signal.h>
#include <stdint.h>

/** The descriptors that a worker starts with. Its one argument is the target's shared object. */
enum {
	/** A socket for struct uwf_message. */
	UWF_FD_MESSAGES = 3,
	/** The pages of every module so far. It only grows. */
	UWF_FD_MODULES,
	/** The cases to run, as records: see replay/deck.h. */
	UWF_FD_DECK,
	/** struct uwf_control. */
	UWF_FD_CONTROL,
};

enum uwf_message_type {
	/** From the worker: the target is loaded and described in the control block. */
	UWF_MESSAGE_READY = 1,
	/** From the worker: it cannot go on, for the reason in the control block's `text`. */
	UWF_MESSAGE_FAILED,
	/** To the worker: do the jobs from `first` up to `end`. Job N is case N / 2 with filler N
	   % 2. */
	UWF_MESSAGE_RUN,
	/** From the worker: the control block holds the results of some or all of them. */
	UWF_MESSAGE_DONE,
	/** From a fuzzing worker: judge the current input. */
	UWF_MESSAGE_CANDIDATE,
	/** To a fuzzing worker: go on. */
	UWF_MESSAGE_CONTINUE,
	/** From a fuzzing worker: see replay/in_place/errand.h. */
	UWF_MESSAGE_ERRAND,
	/** From a fuzzing worker to an emulated one: see replay/worker/relay.h. */
	UWF_MESSAGE_RELAY,
};

enum uwf_message_flags {
	/** RUN: give the target its full time, and let a cycle run on to see whether it ends. */
	UWF_RUN_PATIENT = 1 << 0,
	/** DONE: abandoned runs have left this worker unfit for another. */
	UWF_DONE_SPENT = 1 << 1,
	/** DONE: the next case needs addresses that this worker itself occupies. */
	UWF_DONE_COLLIDED = 1 << 2,
};

struct uwf_message {
	uint32_t type, flags, first, end;
};

/** The subject of a crash that a sanitizer reported on standard error. */
#define UWF_SANITIZER_SUBJECT "sanitizer"

/** Makes a worker abandon the run whose `beat` is `hung_beat`. */
#define UWF_HANG_SIGNAL SIGXCPU

enum { UWF_CONTROL_AREA_SIZE = 64 << 20, UWF_MAILBOX_SIZE = 18 << 20 };

#define UWF_CONTROL_SEAL UINT64_C(0x6c6165732d667775)

struct uwf_control {
	/** UWF_CONTROL_SEAL. Anything else means that a target has written over the worker. */
	volatile uint64_t seal;
	/** Set by the supervisor. The deck's version changes whenever its content does. */
	uint64_t deck_version, deck_size;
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

	uint32_t native, flags;
	char name[60];
	/** The file of the library under test. */
	char library_path[4096];
	char text[4096];

	/** UWF_TAG_RESULT records when replaying, and struct uwf_board when fuzzing. */
	_Alignas(64) uint8_t area[UWF_CONTROL_AREA_SIZE];
	/** Between a fuzzer and its emulated worker. */
	_Alignas(64) uint8_t mailbox[UWF_MAILBOX_SIZE];
};
