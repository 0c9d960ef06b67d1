#include "tests/unit/sample.h"

#include "corpus/digest.h"
#include "corpus/elf/elf.h"

#include <dlfcn.h>
#include <string.h>

static struct uwf_layout *sample_layout(void)
{
	struct uwf_module *module = uwf_module_create(3 * UWF_PAGE_SIZE);
	for (uint64_t off = 0; off < module->size; off += 2 * UWF_PAGE_SIZE) {
		memset(module->image + off, 0xcc, UWF_PAGE_SIZE);
		uwf_module_keep(module, (struct uwf_range){off, UWF_PAGE_SIZE});
	}
	uwf_module_seal(module);
	struct uwf_layout *layout = uwf_layout_create();
	*UWF_APPEND(layout->placements, layout->placement_count) = (struct uwf_placement){
		.range = {SAMPLE_CODE, module->size},
		.module_id = module->id,
		.module = module,
		.path = uwf_alloc_string("/bin/sample"),
		.build_id = uwf_alloc_string("abcd"),
	};
	const struct uwf_mapping mappings[] = {
		{{SAMPLE_CODE, module->size},
		 0,
		 UWF_MAP_READ | UWF_MAP_EXEC | UWF_MAP_BACKED,
		 0,
		 "/bin/sample"},
		{{SAMPLE_GUARD, UWF_PAGE_SIZE}, 0, 0, UWF_NO_PLACEMENT, ""},
		{{SAMPLE_STACK, SAMPLE_STACK_END - SAMPLE_STACK},
		 0,
		 UWF_MAP_READ | UWF_MAP_WRITE,
		 UWF_NO_PLACEMENT,
		 "[stack]"},
	};
	for (size_t i = 0; i < UWF_COUNT(mappings); i++)
		assert_true(uwf_layout_add_mapping(layout, &mappings[i]));
	layout->stack_growth = (struct uwf_range){SAMPLE_STACK - 0x10000, 0x10000};
	uwf_layout_seal(layout);
	return layout;
}

struct uwf_snapshot *sample_snapshot(uint64_t seed)
{
	const struct uwf_arch *arch = &uwf_arch_x86_64;
	struct uwf_snapshot *snapshot = uwf_snapshot_create(arch);
	snapshot->layout = sample_layout();
	snapshot->signal = SIGPROF;
	uwf_regs_set(&snapshot->regs, arch->pc_reg, SAMPLE_CODE + 0x10);
	uwf_regs_set(&snapshot->regs, arch->sp_reg, SAMPLE_SP);
	uwf_regs_set(&snapshot->regs, arch->fp_reg, SAMPLE_SP + 16);
	const uint64_t words[] = {seed,	    seed + 1, SAMPLE_SP + 48, SAMPLE_CODE + 0x20,
				  seed + 4, seed + 5, seed + 6,	      seed + 7};
	uwf_memory_add(&snapshot->memory, (struct uwf_range){SAMPLE_SP, sizeof(words)},
		       (const uint8_t *)words);
	uwf_snapshot_seal(snapshot);
	return snapshot;
}

size_t sample_problem_count;

static void notice(const char *format, ...)
{
	(void)format;
}

static void problem(struct uwf_error *err)
{
	sample_problem_count += err != NULL;
	uwf_error_destroy(err);
}

static void progress(const char *unit, uint64_t done, uint64_t total)
{
	(void)unit, (void)done, (void)total;
}

static bool interrupted(void)
{
	return false;
}

const struct uwf_observer sample_observer = {notice, problem, progress, interrupted};

void assert_succeeds(struct uwf_error *err)
{
	if (err)
		fail_msg("%s", err->message);
}

void assert_fails_with(struct uwf_error *err, const char *part)
{
	if (!err || !strstr(err->message, part))
		fail_msg("wanted an error with '%s', got '%s'", part,
			 err ? err->message : "success");
	uwf_error_destroy(err);
}

struct uwf_snapshot *sample_in_libc(void)
{
	Dl_info libc;
	assert_true(dladdr(dlsym(RTLD_NEXT, "getpid"), &libc));
	struct uwf_module *module;
	assert_succeeds(uwf_module_read_path(libc.dli_fname, &module));
	UWF_AUTO(uwf_elf_facts_deinit) struct uwf_elf_facts facts;
	uwf_elf_facts_init(&facts, module);
	struct uwf_snapshot *snapshot = sample_snapshot(0);
	struct uwf_layout *layout = uwf_snapshot_detach_layout(snapshot);
	struct uwf_range range = {SAMPLE_LIBC, uwf_page_ceil(module->size)};
	*UWF_APPEND(layout->placements, layout->placement_count) = (struct uwf_placement){
		.range = range,
		.module = module,
		.path = uwf_alloc_string(libc.dli_fname),
		.build_id = uwf_alloc_string(""),
		.bias = SAMPLE_LIBC,
		.eh_frame_hdr_addr = SAMPLE_LIBC + facts.eh_frame_hdr_addr,
		.eh_frame_addr = SAMPLE_LIBC + facts.eh_frame_addr,
	};
	assert_true(uwf_layout_add_mapping(
		layout,
		&(struct uwf_mapping){range, 0, UWF_MAP_READ | UWF_MAP_EXEC | UWF_MAP_BACKED, 1,
				      "libc.so.6"}));
	uint64_t off = (uint64_t)dlsym(RTLD_NEXT, "hsearch_r") - (uint64_t)libc.dli_fbase;
	uwf_regs_set(&snapshot->regs, snapshot->arch->pc_reg, SAMPLE_LIBC + off + 20);
	return snapshot;
}
