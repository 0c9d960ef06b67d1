#include "cli/artifact.h"

#include "cli/cases.h"
#include "core/file.h"
#include "core/text.h"
#include "fuzz/input.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { SHA1_LENGTH = 40 };

static bool is_named_by_a_fuzzer(const char *path)
{
	const char *name = uwf_path_name(path);
	size_t length = strlen(name);
	return uwf_text_starts(name, "clusterfuzz-testcase") || uwf_text_starts(name, "crash-") ||
	       (length >= SHA1_LENGTH &&
		strspn(name + length - SHA1_LENGTH, "0123456789abcdef") == SHA1_LENGTH);
}

static bool read_input(const char *path, struct uwf_input *input)
{
	// Reading a pipe would use it up.
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > UWF_INPUT_MAX_SIZE || uwf_text_ends(path, ".uwf"))
		return false;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_file_read(path, UWF_INPUT_MAX_SIZE, &file);
	if (err || !uwf_input_decode(file.data, file.size, input))
		return false;
	// Every edit has a zero byte somewhere, and text has none.
	return input->edits.count ? memchr(file.data, 0, file.size) != NULL
				  : is_named_by_a_fuzzer(path);
}

bool uwf_artifact_recognizes(const char *path)
{
	struct uwf_input input;
	if (!read_input(path, &input))
		return false;
	for (size_t i = 0; i < input.edits.count; i++)
		if (!uwf_edit_is_valid(&input.edits.items[i], &uwf_arch_x86_64) &&
		    !uwf_edit_is_valid(&input.edits.items[i], &uwf_arch_aarch64))
			return false;
	return true;
}

size_t uwf_artifact_count(const struct uwf_words *paths)
{
	size_t count = 0;
	for (size_t i = 0; i < paths->count; i++)
		count += uwf_artifact_recognizes(paths->items[i]);
	return count;
}

struct uwf_error *uwf_artifact_load(struct uwf_cli *cli, const char *path,
				    struct uwf_case **case_out)
{
	struct uwf_input input;
	if (!read_input(path, &input))
		return uwf_error_create("%s is not an input of libFuzzer's", path);
	UWF_AUTO(uwf_freep) char *id = uwf_alloc_format("%016" PRIx64, input.base_key);
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	struct uwf_error *err = uwf_cases_load_one(cli, id, &kase);
	if (err)
		return uwf_error_hint(
			uwf_error_wrap(err, "%s holds only edits to a snapshot", path),
			"Give -c the corpus that was fuzzed. A harness NAME has a copy in "
			"NAME.unwindfuzz/corpus.");
	uwf_input_keep_valid(&input, kase->snapshot->arch);
	kase->edits = input.edits;
	*case_out = UWF_TAKE(kase);
	return NULL;
}

struct uwf_error *uwf_artifact_import(struct uwf_cli *cli, const char *path, const char *folder)
{
	UWF_AUTO(uwf_case_destroyp) struct uwf_case *kase = NULL;
	UWF_TRY(uwf_artifact_load(cli, path, &kase));
	if (folder)
		UWF_TRY(uwf_folder_create(folder));
	UWF_AUTO(uwf_freep)
	char *output = folder ? uwf_alloc_format("%s/%s.uwf", folder, uwf_path_name(path))
			      : uwf_alloc_format("%s.uwf", path);
	return uwf_cases_write(cli, kase, output);
}
