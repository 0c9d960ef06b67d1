/**
 * What passes between the recorder and its agent, a library that qemu loads into the program.
 *
 * For each signal the agent connects, sends a report and waits. The recorder may ask with one byte
 * for the program's /proc/self/maps, which the agent sends up to the end of its side of the stream.
 * The thread goes on when the recorder closes the connection.
 */
#pragma once

#include <stdint.h>

/** The agent takes these out of the environment. The first names an abstract socket. */
#define UWF_AGENT_SOCKET "UNWINDFUZZ_AGENT_SOCKET"
#define UWF_AGENT_HZ "UNWINDFUZZ_AGENT_HZ"
/** For the launcher: the static program to run. */
#define UWF_AGENT_PROGRAM "UNWINDFUZZ_AGENT_PROGRAM"

struct uwf_agent_report {
	/** Where this report is, which shows that the recorder can read the program's memory. */
	uint64_t own_addr;
	/** The signal's frame. */
	uint64_t frame_addr;
	uint64_t thread_pointer, initial_sp;
	/** 0 if there is no vdso. */
	uint64_t vdso_addr;
	uint32_t tid;
	/** 0 for a sample. */
	uint32_t signal;
};
