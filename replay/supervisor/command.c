#include "replay/supervisor/command.h"

#include "process/program.h"

#include <string.h>

/** The one place that turns a program's name and a target into a file to run. */
static struct uwf_error *add_program(const char *program, const struct uwf_arch *arch,
				     const char *target_path, struct uwf_strings *command)
{
	char *path;
	UWF_TRY(uwf_program_locate_helper(arch, program, &path));
	uwf_strings_add(command, path);
	uwf_strings_add_copy(command, target_path);
	return NULL;
}

static struct uwf_error *plan_for(const char *program, const struct uwf_plugin *plugin,
				  struct uwf_strings *command)
{
	for (size_t i = 0; i < plugin->launcher.count; i++)
		uwf_strings_add_copy(command, plugin->launcher.items[i]);
	return add_program(program, plugin->arch, plugin->path, command);
}

static struct uwf_error *plan_relay(const struct uwf_plugin *plugin, struct uwf_control *control)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings command = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes words = {0};
	UWF_TRY(plan_for("worker", plugin, &command));
	for (size_t i = 0; i < command.count; i++)
		uwf_bytes_put(&words, command.items[i], strlen(command.items[i]) + 1);
	uwf_bytes_put_u8(&words, 0);
	if (words.size > sizeof(control->relay))
		return uwf_error_hint(uwf_error_create("the emulator's command line is too long"),
				      "Shorten QEMU_LD_PREFIX.");
	memcpy(control->relay, words.data, words.size);
	control->emulated_machine = plugin->arch->machine;
	return NULL;
}

/** libFuzzer is always the host's, and hands what it cannot run to an emulated worker. */
static struct uwf_error *plan_fuzzer(const struct uwf_plugin *plugin,
				     struct uwf_supervisor *supervisor, struct uwf_strings *command)
{
	if (plugin->arch != uwf_arch_host()) {
		UWF_TRY(plan_relay(plugin, supervisor->control));
		return add_program("fuzzer", uwf_arch_host(), "", command);
	}
	struct uwf_target_spec spec = supervisor->spec;
	spec.arch = uwf_plugin_other_build(plugin, &spec, supervisor->batch.foreign_arch);
	UWF_AUTO(uwf_plugin_deinit) struct uwf_plugin other = {0};
	if (spec.arch) {
		UWF_TRY(uwf_plugin_init(&other, &spec));
		UWF_TRY(plan_relay(&other, supervisor->control));
	}
	return plan_for("fuzzer", plugin, command);
}

static void describe(const struct uwf_plugin *plugin, struct uwf_supervisor *supervisor)
{
	struct uwf_control *control = supervisor->control;
	control->relay[0] = '\0';
	control->emulated_machine = plugin->arch == uwf_arch_host() ? 0 : plugin->arch->machine;
	uwf_plugin_describe(plugin, &supervisor->spec, control);
}

struct uwf_error *uwf_command_plan_worker(const struct uwf_plugin *plugin,
					  struct uwf_supervisor *supervisor,
					  struct uwf_strings *command)
{
	describe(plugin, supervisor);
	return plan_for("worker", plugin, command);
}

struct uwf_error *uwf_command_start_worker(const struct uwf_plugin *plugin,
					   struct uwf_supervisor *supervisor)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings command = {0};
	UWF_TRY(uwf_command_plan_worker(plugin, supervisor, &command));
	return uwf_supervisor_start(supervisor, &command, NULL);
}

struct uwf_error *uwf_command_start_fuzzer(const struct uwf_plugin *plugin,
					   struct uwf_supervisor *supervisor,
					   const struct uwf_strings *flags)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings command = {0};
	describe(plugin, supervisor);
	UWF_TRY(plan_fuzzer(plugin, supervisor, &command));
	return uwf_supervisor_start(supervisor, &command, flags);
}
