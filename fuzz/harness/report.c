#include "fuzz/harness/report.h"

#include "core/text.h"
#include "fuzz/engine/engine.h"
#include "fuzz/harness/signals.h"
#include "replay/worker/run.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

void symbolize(void *pc, const char *format, char *out,
	       size_t size) __asm__("__sanitizer_symbolize_pc") __attribute__((weak));

void uwf_harness_announce(const struct uwf_kit *kit, const struct uwf_ruling *ruling)
{
	fprintf(stderr, "\nunwindfuzz: %s in %s: %s\n", uwf_verdict_name(ruling->verdict),
		kit->settings.target_name,
		ruling->fault.signal ? uwf_signal_format(ruling->fault.signal).text
				     : ruling->detail);
	fprintf(stderr,
		"  To make a case of it: unwindfuzz import ARTIFACT -c %s/" UWF_KIT_CORPUS "\n",
		kit->folder);
}

/** In this process. 0 if it does not have that library. */
static uint64_t addr_of(const struct uwf_ruling_site *site)
{
	struct link_map *map = NULL;
	void *library = dlopen(site->module, RTLD_NOW | RTLD_NOLOAD);
	return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_addr + site->offset
								      : 0;
}

/** As a sanitizer prints a frame. */
static void print_site(size_t index, const struct uwf_ruling_site *site)
{
	uint64_t pc = addr_of(site);
	char function[1024] = "";
	if (pc && symbolize)
		symbolize((void *)pc, "%F %L ", function, sizeof(function));
	fprintf(stderr, "    #%zu 0x%" PRIx64 " %s(%s+0x%" PRIx64 ")\n", index, pc, function,
		uwf_path_name(site->module), site->offset);
}

static void crash_again(const struct uwf_board *board, const struct uwf_ruling *ruling)
{
	struct uwf_input input;
	if (!uwf_input_decode(board->input, board->input_size, &input))
		return;
	uwf_harness_pass_on_crash(&ruling->fault, ruling->site_count ? addr_of(ruling->sites) : 0);
	uwf_run(uwf_engine_find_base(input.base_key), &input.edits, UWF_MODE_PATIENT, 0);
}

void uwf_harness_report(const struct uwf_kit *kit, const struct uwf_referee *referee)
{
	const struct uwf_ruling *ruling = referee->ruling;
	uwf_harness_announce(kit, ruling);
	if (ruling->verdict == UWF_VERDICT_CRASH)
		crash_again(referee->board, ruling);
	for (size_t i = 0; i < uwf_min(ruling->site_count, UWF_SITES_MAX); i++)
		print_site(i, &ruling->sites[i]);
	uwf_harness_swap_handlers();
	abort();
}
