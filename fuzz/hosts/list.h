/** The --hosts file, in GNU parallel's format: `[CORES/][SSH COMMAND] [USER@]HOST`. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/** The most jobs that one machine runs. */
enum { UWF_JOBS_MAX = 1024 };

struct uwf_host {
	/** As the user wrote it, without the cores. ":" is this machine. */
	char *name;
	/** For GNU parallel, with options that keep ssh from asking or from waiting forever. */
	char *login;
	/** 0 if the line gives none. */
	uint64_t core_count;
};

struct uwf_host_list {
	struct uwf_host *items;
	size_t count;
};

/** @list starts zeroed, and needs uwf_host_list_deinit() even on failure. It is never empty. */
UWF_CHECKED struct uwf_error *uwf_host_list_load(const char *path, struct uwf_host_list *list);
void uwf_host_list_deinit(struct uwf_host_list *list);
