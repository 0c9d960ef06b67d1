#include "base/embed.h"
#include "cli/common/console.h"
#include "cli/verb.h"

#include <string.h>

UWF_EMBED(header_text, "include/unwindfuzz.h");
UWF_EMBED(native_text, "examples/native_target.c");
UWF_EMBED(callback_text, "examples/callback_target.c");
UWF_EMBED(decoder_text, "examples/decoder_target.c");

struct options {
	uint64_t kind;
};

static struct uwf_error *check_free(const char *path, const char *text)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes old = {0};
	if (!uwf_path_exists(path))
		return NULL;
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_file_read(path, strlen(text), &old);
	if (!err && strcmp(uwf_bytes_text(&old), text) == 0)
		return NULL;
	return uwf_error_hint(uwf_error_create("%s exists, and is not overwritten", path),
			      "Move it away, or name another folder.");
}

static struct uwf_error *run(struct uwf_cli *cli, const void *parsed)
{
	const struct options *options = parsed;
	const char *folder = cli->operands.count ? cli->operands.items[0] : ".";
	const char *const texts[] = {native_text, native_text, callback_text, decoder_text};
	const char *text = texts[options->kind];
	UWF_FORMAT(source, "%s/target.c", folder);
	UWF_FORMAT(header, "%s/unwindfuzz.h", folder);
	UWF_TRY(check_free(source, text));
	UWF_TRY(check_free(header, header_text));
	UWF_TRY(uwf_folder_create(folder));
	UWF_TRY(uwf_file_write(header, header_text, strlen(header_text)));
	UWF_TRY(uwf_file_write(source, text, strlen(text)));
	if (cli->json) {
		uwf_print_json(json_pack("{so so}", "source", uwf_json_text(source), "header",
					 uwf_json_text(header)));
		return NULL;
	}
	uwf_print_line("Wrote %s and %s. In that folder:", source, header);
	uwf_print_line("  cc -O2 -g -shared -fPIC target.c -o target.so");
	uwf_print_line("  unwindfuzz fuzz -t ./target.so -c corpus -o found");
	return NULL;
}

static const struct uwf_option options[] = {
	UWF_OPTION("kind", 0, CHOICE, kind, "native|callback|decoder",
		   "a signal handler (the default), a reader of snapshots, or of branch traces"),
	UWF_OPTIONS_END,
};

const struct uwf_verb uwf_verb_init = {
	.name = "init",
	.usage = "[--kind native|callback|decoder] [DIR]",
	.summary = "Write a working plug-in, to put your own unwinder or decoder in",
	.example = "init my-target",
	.options = options,
	.max_operands = 1,
	.run = run,
};
