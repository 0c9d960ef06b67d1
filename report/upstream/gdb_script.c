#include "report/upstream/gdb_script.h"

#include "base/text.h"
#include "replay/targets.h"

#include <elf.h>
#include <inttypes.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

/** How a handler calls an unwinder. The C is in single quotes in a shell command. */
struct unwinder {
	const char *target, *link_flags;
	const char *head[3], *walk[3];
};

#define LIBUNWIND_HEAD "#define UNW_LOCAL_ONLY", "#include <libunwind.h>"
#define STEPS                                                                             \
	"unw_getcontext(&own); unw_init_local(&at, &own);",                               \
		"while (n < 64 && unw_step(&at) > 0) unw_get_reg(&at, UNW_REG_IP, (void " \
		"*)&pcs[n++]);"

static const struct unwinder unwinders[] = {
	{"libgcc", "", {NULL}, {"n = backtrace(pcs, 64);"}},
	{"libunwind",
	 " -lunwind",
	 {LIBUNWIND_HEAD},
	 {"unw_context_t own; unw_cursor_t at;", STEPS}},
	{"libunwind-backtrace", " -lunwind", {LIBUNWIND_HEAD}, {"n = unw_backtrace(pcs, 64);"}},
	{"llvm-libunwind",
	 " -l:libunwind.so.1",
	 {"#define UNW_REG_IP -1", "int unw_getcontext(void *), unw_init_local(void *, void *);",
	  "int unw_step(void *), unw_get_reg(void *, int, void *);"},
	 {"long double own[128], at[128];", STEPS}},
};

/** Wrong tables mislead any unwinder, so libgcc can stand in for a target that is none of those. */
static const struct unwinder *find_unwinder(const struct uwf_finding *finding)
{
	const struct unwinder *found =
		UWF_FIND(item, unwinders, UWF_COUNT(unwinders),
			 finding->bundled && strcmp(item->target, finding->target) == 0);
	return found || !uwf_cause_is_in_program(&finding->result.cause) ? found : unwinders;
}

static void put_source_line(struct uwf_bytes *out, const char *indent, const char *line)
{
	if (line)
		uwf_bytes_printf(out, " \\\n  '%s%s'", indent, line);
}

/** The first walk loads the unwinder, which a handler cannot safely do. */
static void put_preload(struct uwf_bytes *out, const struct unwinder *unwinder, bool prints)
{
	uwf_bytes_printf(
		out,
		"# A SIGPROF handler that walks the stack%s.\nshell printf '%%s\\n' >sampler.c",
		prints ? " and prints it" : "");
	UWF_EACH(line, unwinder->head, UWF_COUNT(unwinder->head))
		put_source_line(out, "", *line);
	put_source_line(out, "", "#include <execinfo.h>");
	put_source_line(out, "", "#include <signal.h>");
	put_source_line(out, "", "static void sample(int number) {");
	put_source_line(out, "  ", "void *pcs[64]; int n = 0;");
	UWF_EACH(line, unwinder->walk, UWF_COUNT(unwinder->walk))
		put_source_line(out, "  ", *line);
	put_source_line(out, "  ", prints ? "if (number) backtrace_symbols_fd(pcs, n, 2);" : NULL);
	put_source_line(out, "", "}");
	put_source_line(out, "",
			"__attribute__((constructor)) static void start(void) { sample(0); "
			"signal(SIGPROF, sample); }");
	uwf_bytes_printf(out,
			 "\nshell cc -shared -fPIC sampler.c -o sampler.so%s\nset environment "
			 "LD_PRELOAD=./sampler.so\n",
			 unwinder->link_flags);
}

static void put_run_to_handler(struct uwf_bytes *out, const struct uwf_arch *arch, uint32_t signal)
{
	bool is_x86 = arch->machine == EM_X86_64;
	uwf_bytes_printf(
		out,
		"# Run until the handler is installed.\nstarti\ntcatch syscall rt_sigaction\n"
		"condition $bpnum $%s == %" PRIu32 " && $%s\ncontinue\n",
		is_x86 ? "rdi" : "x0", signal, is_x86 ? "rsi" : "x1");
}

/** Any other character could mean something to gdb, the shell or awk, so it becomes a wildcard. */
static void put_name_pattern(struct uwf_bytes *out, const char *name)
{
	while (*name) {
		size_t plain_size = strspn(name, NAME_CHARACTERS);
		uwf_bytes_put(out, name, plain_size);
		name += plain_size;
		size_t odd_size = strcspn(name, NAME_CHARACTERS);
		if (odd_size)
			uwf_bytes_printf(out, "%s", odd_size == 1 && *name == '.' ? "[.]" : ".+");
		name += odd_size;
	}
}

static void put_run_to_module(struct uwf_bytes *out, const struct uwf_placement *placement)
{
	uwf_bytes_printf(out, "# Find where the module is, once it has been loaded.\nset "
			      "stop-on-solib-events 1\nset $base = 0\nwhile !$base\n"
			      "  pipe info proc mappings | awk '/\\/");
	put_name_pattern(out, uwf_path_name(placement->path));
	uwf_bytes_printf(out, " *$/ && !n++ { print \"set $base =\", $1 } \\\n    END { if (!n) "
			      "print \"continue\" }' >base.gdb\n"
			      "  source base.gdb\nend\nset stop-on-solib-events 0\n");
}

static void put_signals(struct uwf_bytes *out, uint64_t module_off, uint32_t signal,
			const struct uwf_result *failure)
{
	struct uwf_signal_name name = uwf_signal_format(signal);
	uwf_bytes_printf(out, "# Send the signal at the instruction%s.\n",
			 failure->verdict == UWF_VERDICT_HANG ? ". When it hangs, press Ctrl-C"
							      : "");
	if (signal != SIGPROF && signal != SIGTRAP && signal != failure->fault.signal)
		uwf_bytes_printf(out, "handle %s nostop noprint pass\n", name.text);
	// A handler that survives comes back to the breakpoint.
	uwf_bytes_printf(out,
			 "break *($base + 0x%" PRIx64
			 ")\ncommands\n  ignore $bpnum 1\n  signal %s\nend\n",
			 module_off, name.text);
	if (failure->verdict == UWF_VERDICT_WRONG || failure->verdict == UWF_VERDICT_LOOP)
		uwf_bytes_printf(out, "enable count 10 $bpnum\n");
	uwf_bytes_printf(out, "continue\nif $_isvoid($_exitcode)\n  backtrace 16\nend\n");
}

static bool has_loader(const struct uwf_layout *layout)
{
	return UWF_FIND(mapping, layout->mappings, layout->mapping_count,
			uwf_library_is_runtime(uwf_path_name(mapping->name)));
}

char *uwf_gdb_script(const struct uwf_case *kase)
{
	const struct uwf_snapshot *snapshot = kase->snapshot;
	const struct uwf_result *failure = &kase->finding->result;
	enum uwf_verdict verdict = failure->verdict;
	bool is_in_place = strcmp(kase->finding->target, UWF_IN_PLACE_TARGET) == 0;
	bool dies = verdict == UWF_VERDICT_CRASH || verdict == UWF_VERDICT_HANG;
	bool misleads = verdict == UWF_VERDICT_WRONG || verdict == UWF_VERDICT_LOOP;
	bool needs_edit =
		kase->edits.count && (!failure->cause.id || failure->cause.blame == UWF_BLAME_EDIT);
	if (needs_edit || snapshot->trace || (!dies && !misleads))
		return NULL;
	const struct unwinder *unwinder = find_unwinder(kase->finding);
	uint64_t pc = uwf_snapshot_pc(snapshot);
	const struct uwf_placement *placement = uwf_layout_find_placement(snapshot->layout, pc);
	if (!placement || *placement->path != '/' ||
	    (is_in_place ? !snapshot->signal : !unwinder || !has_loader(snapshot->layout)))
		return NULL;
	uint32_t signal = is_in_place ? snapshot->signal : SIGPROF;
	struct uwf_bytes out = {0};
	if (!is_in_place)
		put_preload(&out, unwinder, misleads);
	put_run_to_handler(&out, snapshot->arch, signal);
	put_run_to_module(&out, placement);
	put_signals(&out, pc - placement->range.start, signal, failure);
	return uwf_bytes_text(&out);
}
