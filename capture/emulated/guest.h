/** A program that runs under qemu-user, with the agent in it. */
#pragma once

#include "capture/live/options.h"

struct uwf_guest {
	const struct uwf_arch *arch;
	pid_t pid;
	bool is_static;
	int listener_fd;
	/** The agent's file, which the program opens through this process's /proc folder. */
	int agent_fd;
};

/** Starts the program. Needs uwf_guest_deinit() even after an error. */
UWF_CHECKED struct uwf_error *uwf_guest_init(struct uwf_guest *guest,
					     const struct uwf_record_options *options);

/** The program runs on, and its agent falls silent. */
void uwf_guest_deinit(struct uwf_guest *guest);
