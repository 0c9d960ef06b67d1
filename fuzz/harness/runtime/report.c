#include "fuzz/harness/runtime/report.h"

#include "base/text.h"
#include "fuzz/engine/engine.h"
#include "fuzz/harness/runtime/signals.h"
#include "replay/worker/run.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

void symbolize(void *pc, const char *format, char *out,
	       size_t size) __asm__("__sanitizer_symbolize_pc") __attribute__((weak));

/** In this process. 0 if it does not have that library. */
static uint64_t addr_of(const struct uwf_site *site)
{
	struct link_map *map = NULL;
	void *library = dlopen(site->module, RTLD_NOW | RTLD_NOLOAD);
	return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_addr + site->offset
								      : 0;
}

/** As a sanitizer prints a frame. */
static void print_site(size_t index, const struct uwf_site *site)
{
	uint64_t pc = addr_of(site);
	char function[1024] = "";
	if (pc && symbolize)
		symbolize((void *)pc, "%F %L ", function, sizeof(function));
	fprintf(stderr, "    #%zu 0x%" PRIx64 " %s(%s+0x%" PRIx64 ")\n", index, pc, function,
		uwf_path_name(site->module), site->offset);
}

static void crash_again(const struct uwf_shared_state *shared, const struct uwf_result *result)
{
	struct uwf_input input;
	if (!uwf_input_decode(shared->input, shared->input_size, &input))
		return;
	uwf_harness_pass_on_crash(&result->fault, result->site_count ? addr_of(result->sites) : 0);
	uwf_run(uwf_engine_find_base(input.base_key), &input.edits, UWF_MODE_PATIENT, 0);
}

void uwf_harness_report(const struct uwf_control *confirmed, const struct uwf_shared_state *shared)
{
	struct uwf_results results = {0};
	uwf_control_take_results(confirmed, 1, &results);
	for (const struct uwf_result *result = results.items; results.count--;) {
		if (result->verdict == UWF_VERDICT_CRASH)
			crash_again(shared, result);
		for (size_t i = 0; i < result->site_count; i++)
			print_site(i, &result->sites[i]);
	}
	uwf_harness_swap_handlers();
	abort();
}
