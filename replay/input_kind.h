/** Which cases a target reads: snapshots, or branch traces as text or as Intel PT. */
#pragma once

#include "replay/targets.h"

/** A worker adds these to a decoder's enum uwf_target_flags. */
enum { UWF_TARGET_READS_TEXT = 1 << 29, UWF_TARGET_READS_PACKETS = 1 << 30 };

/** Starts the name of a target that is a command line. */
#define UWF_PROGRAM_PREFIX "exec:"
#define UWF_PROGRAM_HINT                                                                        \
	"Give a command such as -t 'exec:./decoder @@'. @@ stands for the trace's file, which " \
	"is also on standard input. An unwinder takes {core} or {minidump} instead."

static inline bool uwf_target_is_decoder(uint32_t flags)
{
	return flags & (UWF_TARGET_READS_TEXT | UWF_TARGET_READS_PACKETS);
}

static inline bool uwf_target_takes(uint32_t flags, const struct uwf_snapshot *snapshot)
{
	if (flags & UWF_TARGET_READS_PACKETS)
		return snapshot->trace && snapshot->trace->packets.count;
	return !snapshot->trace == !(flags & UWF_TARGET_READS_TEXT);
}

static inline const char *uwf_target_input_name(uint32_t flags)
{
	if (flags & UWF_TARGET_READS_PACKETS)
		return "branch traces with Intel PT packets";
	return flags & UWF_TARGET_READS_TEXT ? "branch traces" : "snapshots";
}

/** Refuses a decoder that this machine cannot have, or options that do not apply to it. */
UWF_CHECKED struct uwf_error *uwf_decoder_target_check(const struct uwf_target_spec *spec);
