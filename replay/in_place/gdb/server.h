/** Answers gdb's remote protocol for a copy that has stopped. It never runs the copy. */
#pragma once

#include "replay/in_place/copy/pages.h"

/** gdb's numbers, some of which are not Linux's. */
enum { UWF_GDB_SIGINT = 2, UWF_GDB_SIGTRAP = 5, UWF_GDB_SIGXCPU = 24 };

/** Set the first two members and leave the rest zero. */
struct uwf_gdb_server {
	int fd;
	struct uwf_pages *pages;
	/** What gdb last asked for. Before its first request it is waiting for no stop. */
	enum { UWF_GDB_CONNECTING, UWF_GDB_CONTINUE, UWF_GDB_STEP, UWF_GDB_GONE } wish;
	uint64_t *breakpoints;
	size_t breakpoint_count;
	bool skips_acks;
	struct uwf_bytes received;
};

void uwf_gdb_server_deinit(struct uwf_gdb_server *server);

unsigned uwf_gdb_signal_of(uint32_t signal);

/** Reports a stop, and returns when gdb has a new `wish`. gdb may change @regs and memory. */
void uwf_gdb_server_stop(struct uwf_gdb_server *server, unsigned gdb_signal, struct uwf_regs *regs);

/** These three are for while gdb waits for a stop. */
void uwf_gdb_server_print(struct uwf_gdb_server *server, const char *text);
void uwf_gdb_server_exit(struct uwf_gdb_server *server);
/** Whether the user has pressed Ctrl-C, or gdb is gone. It does not wait. */
bool uwf_gdb_server_is_interrupted(struct uwf_gdb_server *server);

bool uwf_gdb_server_breaks_at(const struct uwf_gdb_server *server, uint64_t pc);
