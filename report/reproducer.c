#include "report/reproducer.h"

#include "base/embed.h"
#include "base/text.h"
#include "replay/supervisor/plugin.h"
#include "report/reproducer_data.h"

#include <inttypes.h>
#include <string.h>

UWF_EMBED(template_text, "report/reproducer/template.c");
UWF_EMBED(libgcc_text, "replay/targets/libgcc.c");
UWF_EMBED(libunwind_text, "replay/targets/libunwind.c");
UWF_EMBED(backtrace_text, "replay/targets/libunwind-backtrace.c");
UWF_EMBED(llvm_text, "replay/targets/llvm-libunwind.c");

static const struct source {
	const char *target, *text, *libraries;
} sources[] = {
	{"libgcc", libgcc_text, "-lgcc_s"},
	{"libunwind", libunwind_text, "-l:libunwind.so.8"},
	{"libunwind-backtrace", backtrace_text, "-l:libunwind.so.8"},
	{"llvm-libunwind", llvm_text, "-l:libunwind.so.1"},
};

static const struct source *find_source(const char *target)
{
	return UWF_FIND(item, sources, UWF_COUNT(sources), strcmp(item->target, target) == 0);
}

struct uwf_error *uwf_reproducer_check(const struct uwf_target_info *target,
				       const struct uwf_result *result)
{
	if (!target->native)
		return uwf_error_hint(
			uwf_error_create("%s is not a native target, so no signal handler can show "
					 "its failure",
					 target->name),
			"Use --format core, which eu-stack and gdb open, or share the .uwf file.");
	enum uwf_verdict verdict = result->verdict;
	if (verdict == UWF_VERDICT_UNSAFE || verdict == UWF_VERDICT_CLOBBER ||
	    verdict == UWF_VERDICT_OOM)
		return uwf_error_hint(
			uwf_error_create("a program on its own would not notice the failure '%s'",
					 uwf_verdict_name(verdict)),
			"Share the .uwf file, and what 'unwindfuzz show' says of it.");
	return NULL;
}

static void put_comment(const char *label, const char *text, struct uwf_bytes *out)
{
	uwf_bytes_printf(out, "// %s", label);
	uwf_reproducer_put_text(text, out);
	uwf_bytes_put_u8(out, '\n');
}

static void put_introduction(const struct uwf_case *kase, const struct source *source,
			     struct uwf_bytes *out)
{
	const struct uwf_finding *finding = kase->finding;
	const struct uwf_fault *fault = &finding->result.fault;
	put_comment("A failure that unwindfuzz found: ", finding->result.signature, out);
	if (finding->result.detail)
		put_comment("What happens: ", finding->result.detail, out);
	if (fault->has_addr)
		uwf_bytes_printf(out, "// The fault is at address 0x%" PRIx64 ".\n", fault->addr);
	if (*finding->build_id)
		put_comment("The build-id of the library: ", finding->build_id, out);
	uwf_bytes_printf(
		out,
		"//\n//   cc -g -rdynamic THIS_FILE %s -o reproducer && ./reproducer%s\n//\n"
		"// It needs %s Linux and glibc 2.35 or later. It dies of a signal or exits "
		"with 1 if\n// the unwinder fails, and with 0 if it does not.\n//\n",
		source ? source->libraries : "-ldl", source ? "" : " LIBRARY",
		kase->snapshot->arch->name);
}

/** A bundled target's own code, without what only a worker needs. */
static void put_bundled(const struct source *source, struct uwf_bytes *out)
{
	static const char include[] = "#include \"unwindfuzz.h\"\n";
	const char *before = strstr(source->text, include), *after = before + strlen(include);
	uwf_bytes_put(out, source->text, (size_t)(before - source->text));
	uwf_bytes_put(out, after, (size_t)(strstr(after, "const struct uwf_target ") - after));
	uwf_bytes_printf(out, "void (*volatile unwinder)(int, siginfo_t *, void *) = handler;\n\n"
			      "void load_unwinder(int argc, char **argv)\n{\n"
			      "\t(void)argc, (void)argv;\n}\n\n");
}

static void put_loader(const struct uwf_plugin *plugin, struct uwf_bytes *out)
{
	uwf_bytes_printf(out, "void (*volatile unwinder)(int, siginfo_t *, void *);\n\n"
			      "void load_unwinder(int argc, char **argv)\n{\n"
			      "\tvoid *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;\n"
			      "\tif (!library) {\n"
			      "\t\tputs(argc == 2 ? dlerror() : \"Give the path of ");
	uwf_reproducer_put_text(uwf_path_name(plugin->path), out);
	uwf_bytes_printf(out, ".\");\n\t\texit(2);\n\t}\n");
	if (plugin->symbol) {
		uwf_bytes_printf(out, "\tunwinder = dlsym(library, \"");
		uwf_reproducer_put_text(plugin->symbol, out);
		uwf_bytes_printf(
			out,
			"\");\n\t// If it is not exported, this is where that build has it.\n"
			"\tif (!unwinder)\n\t\tunwinder = (void *)(((struct link_map "
			"*)library)->l_addr + 0x%" PRIx64 ");\n}\n\n",
			plugin->symbol_offset);
		return;
	}
	uwf_bytes_printf(out,
			 "\t// The words of its struct uwf_target.\n"
			 "\tconst uintptr_t *target = dlsym(library, \"uwf_target\");\n"
			 "\tunwinder = (void *)target[%zu];\n"
			 "\tis_unwinding = true;\n"
			 "\tif (target[0] > %zu && target[%zu])\n"
			 "\t\t((void (*)(void))target[%zu])(); // setup\n}\n\n",
			 offsetof(struct uwf_target, handler) / sizeof(void *),
			 offsetof(struct uwf_target, setup),
			 offsetof(struct uwf_target, setup) / sizeof(void *),
			 offsetof(struct uwf_target, setup) / sizeof(void *));
}

struct uwf_error *uwf_reproducer_put(const struct uwf_case *kase,
				     const struct uwf_target_spec *spec, struct uwf_bytes *out)
{
	const struct source *source = find_source(spec->name);
	UWF_AUTO(uwf_plugin_deinit) struct uwf_plugin plugin = {0};
	if (!source)
		UWF_TRY(uwf_plugin_init(&plugin, spec));
	put_introduction(kase, source, out);
	uwf_bytes_printf(out, "%s\n", template_text);
	if (source)
		put_bundled(source, out);
	else
		put_loader(&plugin, out);
	uwf_reproducer_put_data(kase, out);
	return NULL;
}
