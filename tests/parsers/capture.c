// The binary files and messages of other programs.
#include "base/file.h"
#include "capture/core/import.h"
#include "capture/jit/listing.h"
#include "capture/minidump/import.h"
#include "capture/perf/import.h"
#include "capture/rr/events.h"
#include "capture/rr/gdb_regs.h"
#include "capture/rr/remote.h"
#include "capture/rr/unreplayed.h"
#include "core/arch/xstate.h"
#include "corpus/case_file.h"
#include "tests/parsers/parsers.h"

#include <string.h>

static const struct uwf_arch *const arches[] = {&uwf_arch_x86_64, &uwf_arch_aarch64};

static struct uwf_capture start_capture(void)
{
	struct uwf_capture capture;
	uwf_capture_init(&capture, scratch_folder(), &(struct uwf_filter){.max_count = 64},
			 &silent);
	return capture;
}

static void parse_core(struct uwf_reader input)
{
	UWF_AUTO(uwf_capture_deinit) struct uwf_capture capture = start_capture();
	uwf_error_destroy(uwf_core_import_fd(&capture, memory_file(input), "core"));
}

static void parse_minidump(struct uwf_reader input)
{
	UWF_AUTO(uwf_capture_deinit) struct uwf_capture capture = start_capture();
	uwf_error_destroy(uwf_minidump_import(&capture, input, "minidump", 0));
}

static void parse_perf(struct uwf_reader input)
{
	UWF_AUTO(uwf_capture_deinit) struct uwf_capture capture = start_capture();
	uwf_error_destroy(uwf_perf_import_fd(&capture, memory_file(input), "perf.data"));
}

// An input is these files, uncompressed, each after its size. The first is not a stream.
static const char *const rr_files[] = {"version", "tasks", "mmaps", "data", "events"};

static void parse_rr(struct uwf_reader input)
{
	for (size_t i = 0; i < UWF_COUNT(rr_files); i++) {
		size_t size = uwf_reader_u32(&input);
		struct uwf_reader part = uwf_reader_split(&input, uwf_min(size, input.size));
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
		if (i)
			uwf_bytes_put_u64(&file, (uint64_t)part.size << 32 | part.size);
		uwf_bytes_put(&file, part.data, part.size);
		scratch_file(rr_files[i], uwf_reader_over(file.data, file.size));
	}
	uwf_error_destroy(uwf_rr_stream_check_sizes(scratch_folder()));
	UWF_AUTO(uwf_rr_trace_deinit) struct uwf_rr_trace trace;
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_rr_trace_load(&trace, scratch_folder());
	if (err)
		return;
	UWF_AUTO(uwf_freep) bool *wanted = uwf_alloc(trace.signal_count, sizeof(*wanted));
	for (size_t i = 0; i < trace.signal_count; i++)
		wanted[i] = trace.images[trace.signals[i].image].arch;
	UWF_AUTO(uwf_capture_deinit) struct uwf_capture capture = start_capture();
	uwf_error_destroy(uwf_rr_unreplayed_import(&capture, &trace, wanted));
}

static void seed_rr(const char *path, struct uwf_bytes *out)
{
	for (size_t i = 0; i < UWF_COUNT(rr_files); i++) {
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
		UWF_FORMAT(file, "%s/%s", path, rr_files[i]);
		UWF_AUTO(uwf_rr_stream_close) struct uwf_rr_stream stream = UWF_RR_STREAM_INIT;
		require(i ? uwf_rr_stream_open(&stream, path, rr_files[i])
			  : uwf_file_read(file, 1 << 20, &content));
		for (uint8_t byte; i && uwf_rr_stream_read(&stream, &byte, 1);)
			uwf_bytes_put_u8(&content, byte);
		uwf_bytes_put_u32(out, (uint32_t)content.size);
		uwf_bytes_put(out, content.data, content.size);
	}
}

static void parse_remote(struct uwf_reader input)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes received = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes reply = {0};
	uwf_bytes_put(&received, input.data, input.size);
	while (uwf_remote_unframe(&received, &reply)) {
		uwf_remote_parse_stop(uwf_bytes_text(&reply));
		for (size_t i = 0; i < UWF_COUNT(arches); i++) {
			UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes xstate = {0};
			struct uwf_reader hex = uwf_reader_over(reply.data, reply.size);
			uwf_gdb_regs_match(arches[i], hex, &(struct uwf_regs){0});
			uwf_gdb_regs_xstate(arches[i], hex, &xstate);
		}
	}
}

static void ignore_change(void *context, const char *change)
{
	*(size_t *)context += strlen(change);
}

// An input is two areas, and a signal frame.
static void parse_xstate(struct uwf_reader input)
{
	struct uwf_reader after = input, before = uwf_reader_split(&after, input.size / 2);
	for (size_t i = 0, length = 0; i < UWF_COUNT(arches); i++) {
		uwf_xstate_compare(arches[i], before, after, ignore_change, &length);
		uwf_xstate_description(arches[i], before);
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes clean = {0};
		arches[i]->clean_xstate(before, &clean);
		struct uwf_signal_frame frame;
		arches[i]->parse_signal_frame(input, 0x1008, &frame);
		UWF_AUTO(uwf_freep) uint8_t *area = uwf_alloc_copy(after.data, after.size);
		for (unsigned reg = 0; reg < UWF_XSTATE_VECTOR_COUNT; reg += 15) {
			for (unsigned lane = 0; lane < UWF_XSTATE_LANE_COUNT; lane++) {
				uint8_t *bytes = uwf_xstate_open_lane(arches[i], area, after.size,
								      reg, lane);
				if (bytes)
					memset(bytes, 1, UWF_XSTATE_LANE_SIZE);
			}
		}
	}
}

static void seed_xstate(const char *path, struct uwf_bytes *out)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	require(uwf_case_load(path, &kase));
	for (int i = 0; i < 2; i++)
		uwf_bytes_put(out, kase->snapshot->xstate.data, kase->snapshot->xstate.size);
}

// It is read twice, as a file that grows.
static void parse_jit(struct uwf_reader input)
{
	int fd = memory_file(input);
	for (enum uwf_jit_format format = 0; format < UWF_JIT_FORMAT_COUNT; format++) {
		struct uwf_jit_listing listing = {.format = format};
		uwf_jit_listing_update(&listing, fd, input.size / 2);
		uwf_jit_listing_update(&listing, fd, input.size);
		uwf_jit_listing_deinit(&listing);
	}
}

const struct parser capture_parsers[] = {
	{"core", parse_core, NULL, true},      {"minidump", parse_minidump, NULL, true},
	{"perf", parse_perf, NULL, true},      {"rr", parse_rr, seed_rr, true},
	{"remote", parse_remote, NULL, false}, {"xstate", parse_xstate, seed_xstate, true},
	{"jit", parse_jit, NULL, true},	       {0},
};
