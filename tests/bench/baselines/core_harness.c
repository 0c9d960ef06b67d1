// The usual way to fuzz libdw's unwinder: a libFuzzer harness whose input is a core file.
#include <elfutils/libdwfl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEPTH_MAX = 256 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t input_count, frame_count, depth;

static int find_no_debuginfo(Dwfl_Module *module, void **user_data, const char *name,
			     Dwarf_Addr start, const char *path, const char *link, GElf_Word crc,
			     char **path_out)
{
	(void)module, (void)user_data, (void)name, (void)start;
	(void)path, (void)link, (void)crc, (void)path_out;
	return -1;
}

static int visit_frame(Dwfl_Frame *frame, void *unused)
{
	(void)unused;
	Dwarf_Addr pc;
	frame_count++;
	return dwfl_frame_pc(frame, &pc, NULL) && ++depth < DEPTH_MAX ? DWARF_CB_OK
								      : DWARF_CB_ABORT;
}

static int visit_thread(Dwfl_Thread *thread, void *unused)
{
	depth = 0;
	dwfl_thread_getframes(thread, visit_frame, unused);
	return DWARF_CB_OK;
}

static void print_mean_frames(void)
{
	printf("%.1f\n", (double)frame_count / (double)input_count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const Dwfl_Callbacks files = {.find_elf = dwfl_build_id_find_elf,
					     .find_debuginfo = find_no_debuginfo};
	if (!input_count++)
		atexit(print_mean_frames);
	elf_version(EV_CURRENT);
	char *copy = memcpy(malloc(size + 1), data, size);
	Elf *core = elf_memory(copy, size);
	Dwfl *dwfl = dwfl_begin(&files);
	if (core && dwfl_core_file_report(dwfl, core, NULL) >= 0 &&
	    dwfl_report_end(dwfl, NULL, NULL) == 0 && dwfl_core_file_attach(dwfl, core) >= 0)
		dwfl_getthreads(dwfl, visit_thread, NULL);
	dwfl_end(dwfl);
	elf_end(core);
	free(copy);
	return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

// With no coverage from libdw to guide them, libFuzzer's own mutations soon cut the core short.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	(void)max_size;
	data[(size_t)rand_r(&seed) % (size + !size)] ^= (uint8_t)rand_r(&seed);
	return size;
}
