#include "fuzz/harness/artifact.h"

#include "base/text.h"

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

bool uwf_artifact_read(const char *path, struct uwf_input *input)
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
	if (!uwf_artifact_read(path, &input))
		return false;
	return !UWF_FIND(item, input.edits.items, input.edits.count,
			 !uwf_edit_is_valid(item, &uwf_arch_x86_64) &&
				 !uwf_edit_is_valid(item, &uwf_arch_aarch64));
}

size_t uwf_artifact_count(const struct uwf_strings *paths)
{
	size_t count = 0;
	for (size_t i = 0; i < paths->count; i++)
		count += uwf_artifact_recognizes(paths->items[i]);
	return count;
}
