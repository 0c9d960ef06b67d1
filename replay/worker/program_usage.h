/** The time and memory that a program and its children use, read from /proc. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/** Set the first two members, and leave the rest zero. */
struct uwf_program_usage {
	pid_t group;
	double checked_at;

	/** On a CPU, or with all threads asleep. Waiting for a busy machine does not count. */
	double seconds;
	double cpu_seconds;
	uint64_t memory_size;
};

void uwf_program_usage_update(struct uwf_program_usage *usage);
