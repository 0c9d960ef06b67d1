/** The forger's own state at a signal, with every address as an ARM server would have it. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum { MAPPINGS_MAX = 64, REG_COUNT = 34, SP = 31, PC = 32, PID = 4242 };

struct mapping {
	uint64_t start, end, file_off, inode;
	int access;
	char name[256];
	/** Its bytes, with the pointers among them changed. NULL for code and for holes. */
	uint64_t *words;
};

struct state {
	struct mapping mappings[MAPPINGS_MAX];
	size_t mapping_count;
	const struct mapping *stack;
	/** x0 to x30, sp, pc and pstate. */
	uint64_t regs[REG_COUNT], thread_pointer, random_addr;
	/** The signal's frame, unchanged. It has a real record of the vectors, and one of SVE. */
	const siginfo_t *info;
	const ucontext_t *context;
};

#define PUT(file, type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, file)

void write_core(const struct state *state, const char *path);
void write_profile(const struct state *state, const char *path);
void write_trace(const struct state *state, const char *path);
