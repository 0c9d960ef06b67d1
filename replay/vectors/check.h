/** Checks that this machine keeps a thread's vector registers, with every CPU under load. */
#pragma once

#include "base/file.h"
#include "base/observer.h"

enum uwf_vector_stress {
	/** Sent by the thread itself, and by a timer. */
	UWF_STRESS_SIGNALS,
	/** By yielding, sleeping and being preempted. */
	UWF_STRESS_SWITCHES,
	/** By an instruction that traps to a hypervisor, if there is one. */
	UWF_STRESS_EXITS,
	UWF_STRESS_COUNT,
};

/** `{0}` is an empty one. */
struct uwf_vector_report {
	/** Those that were checked, in words. */
	const char *registers;
	/** A round fills, disturbs and reads them. An event is one signal, switch or trap. */
	uint64_t round_count, lost_round_count, event_count;
	size_t cpu_count;
	/** Such as "ymm7 bits 128-255 zeroed", each once, from each process's first loss. */
	struct uwf_strings changes;
};

void uwf_vector_report_deinit(struct uwf_vector_report *report);

/** Runs two processes on each CPU that this one may use. Fails if nothing disturbed them. */
UWF_CHECKED struct uwf_error *uwf_vector_check(enum uwf_vector_stress stress, double seconds,
					       const struct uwf_observer *observer,
					       struct uwf_vector_report *report);
