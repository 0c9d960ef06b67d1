/** What an rr trace's own files tell without a replay: its signals, processes and mapped files. */
#pragma once

#include "capture/rr/mappings.h"
#include "capture/rr/stream.h"
#include "core/origin.h"
#include "core/snapshot.h"

enum { UWF_RR_REGS_MAX_SIZE = 272 };

struct uwf_rr_signal {
	uint64_t event;
	uint32_t tid;
	size_t image;
	/** Since the first event of the recording. */
	double seconds;
	/** Equal for two signals of an image if no mapping can have changed between them. */
	uint64_t maps_version;
	size_t signal_stack;
	/** The handler's frame, and its offset in 'data'. Empty if the signal had no handler. */
	struct uwf_range frame;
	uint64_t frame_data_off;
	uint16_t regs_size;
	uint8_t regs[UWF_RR_REGS_MAX_SIZE];
	uint8_t siginfo[UWF_SIGINFO_SIZE];
};

/** A process from its fork or exec to its next exec or its end. One replay follows only that. */
struct uwf_rr_image {
	uint32_t pid;
	/** The last event before it exists. */
	uint64_t start_event;
	/** The last event of any of its threads. */
	uint64_t last_event;
	/** The index of its last signal, if it has any. */
	size_t last_signal;
	const struct uwf_arch *arch;
	uint64_t initial_sp;
	/** The image whose address space it runs in: itself, or its parent after a vfork. */
	size_t space;
	/** If that is itself: the last event that may have changed a mapping there. */
	uint64_t maps_event;
	/** One more than the index of its last entry in `actions`, or 0. */
	size_t last_action;
};

/** The exit of a sigaction() call that set a signal's action from the bytes at `addr`. */
struct uwf_rr_action {
	uint64_t event, signal, addr;
	/** The image that made it, and its `last_action` before. A fork inherits these. */
	size_t image, previous;
};

struct uwf_rr_file {
	uint64_t event, device, inode;
	/** Of the original. Both are 0 once `rr pack` has copied it. */
	uint64_t size, modified;
	/** The trace's copy, or the original where rr did not make one. */
	char *path;
};

/** The effect of one sigaltstack() call, which only a later handler's frame reveals. */
struct uwf_rr_signal_stack {
	bool known;
	struct uwf_range range;
};

struct uwf_rr_trace {
	char *path;
	/** Tells this recording from others. */
	uint64_t run;
	/** All in the order of the recording. */
	struct uwf_rr_signal *signals;
	struct uwf_rr_image *images;
	struct uwf_rr_file *files;
	struct uwf_rr_signal_stack *signal_stacks;
	size_t signal_count, image_count, file_count, signal_stack_count;
	struct uwf_rr_action *actions;
	size_t action_count;
	/** Anonymous memory that rr mapped for itself. */
	struct uwf_range *scratches;
	size_t scratch_count;
	struct uwf_rr_changes changes;
	/** Set if the trace ends early. All that came before is there. */
	struct uwf_error *damage;
};

bool uwf_rr_trace_recognize(const char *path);

/** Checks the version, and reads no events. Needs uwf_rr_trace_deinit() even after an error. */
UWF_CHECKED struct uwf_error *uwf_rr_trace_init(struct uwf_rr_trace *trace, const char *path);
void uwf_rr_trace_deinit(struct uwf_rr_trace *trace);

static inline uint32_t uwf_rr_signal_number(const struct uwf_rr_signal *signal)
{
	return (uint32_t)uwf_le_load(signal->siginfo, 4);
}

/**
 * A snapshot with all that the trace holds of a signal in a supported image, and no layout or
 * memory yet. @data is the trace's 'data' stream, so signals must come in order.
 */
UWF_CHECKED struct uwf_error *uwf_rr_trace_snapshot(const struct uwf_rr_trace *trace,
						    const struct uwf_rr_signal *signal,
						    struct uwf_rr_stream *data,
						    struct uwf_snapshot **snapshot_out);

/** Its strings belong to @trace. */
struct uwf_origin uwf_rr_trace_origin(const struct uwf_rr_trace *trace,
				      const struct uwf_rr_signal *signal);

/** The file that @entry mapped at the time of @event, or NULL if only a replay has its bytes. */
const struct uwf_rr_file *uwf_rr_trace_find_file(const struct uwf_rr_trace *trace,
						 const struct uwf_maps_entry *entry,
						 uint64_t event);

bool uwf_rr_is_own_library(const struct uwf_mapping *mapping);

/** Converts rr's mappings to the kernel's form. rr's own are kept only @with_rr. */
void uwf_rr_trace_tidy_maps(const struct uwf_rr_trace *trace, const struct uwf_rr_image *image,
			    bool with_rr, struct uwf_maps *maps);

/** Reads a signal's frame from the 'data' stream. @frame_out points into @bytes. */
bool uwf_rr_signal_read_frame(const struct uwf_rr_signal *signal, const struct uwf_arch *arch,
			      struct uwf_rr_stream *data, struct uwf_bytes *bytes,
			      struct uwf_signal_frame *frame_out);
