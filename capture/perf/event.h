/** The kernel's records that matter here (perf_event_open(2)), decoded. */
#pragma once

#include "capture/perf/header.h"
#include "capture/perf/records.h"
#include "process/maps.h"

enum uwf_perf_event_kind {
	UWF_PERF_SAMPLE,
	UWF_PERF_MAP,
	UWF_PERF_EXEC,
	UWF_PERF_FORK,
	UWF_PERF_LOST
};

/** One heap block, released with free(). */
struct uwf_perf_event {
	enum uwf_perf_event_kind kind;
	/** 0 if the file has no times. */
	uint64_t time;
	uint32_t pid, tid;
	union {
		struct {
			/** A PERF_SAMPLE_REGS_ABI_ value. */
			uint64_t abi;
			/** A word for each bit of the mask. Empty if the event takes none. */
			uint64_t regs_mask;
			struct uwf_reader regs;
			/** From sp up, without what the kernel could not fill. */
			struct uwf_reader stack;
		} sample;
		struct {
			/** Has the inode number if the record gives one, and no device. */
			struct uwf_maps_entry entry;
			uint64_t generation;
			/** In hex. Given in place of the inode, or else empty. */
			char build_id[41];
		} map;
		uint32_t parent_pid;
		uint64_t lost_count;
	};
	/** What the members above point to. */
	uint8_t storage[];
};

/** Returns false if the record is malformed. Gives NULL for one that does not matter. */
bool uwf_perf_event_decode(const struct uwf_perf_header *header,
			   const struct uwf_perf_record *record, struct uwf_perf_event **event_out);
