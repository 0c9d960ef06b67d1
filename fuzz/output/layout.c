#include "fuzz/output/layout.h"

#include "base/text.h"
#include "corpus/case_file.h"
#include "corpus/container.h"
#include "corpus/digest.h"
#include "fuzz/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A corpus that is recorded anew for each campaign leaves a few hundred idle inputs each time.
enum { IDLE_MAX_COUNT = 2048, STATE_MAX_DEPTH = 2 };

#define HEX_DIGITS "0123456789abcdef"

static struct uwf_error *name_draft(const char *folder, const char *draft,
				    const struct uwf_result *result, char **path_out)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_TRY(uwf_file_read(draft, UWF_FILE_MAX_SIZE, &file));
	struct uwf_id signature = uwf_digest(result->signature, strlen(result->signature)),
		      content = uwf_digest(file.data, file.size);
	UWF_FORMAT(path, "%s/%s-%.*s-%.*s.uwf", folder, uwf_verdict_name(result->verdict),
		   UWF_ID_SHORT_LENGTH, uwf_id_format(&signature).text, UWF_ID_SHORT_LENGTH,
		   uwf_id_format(&content).text);
	if (rename(draft, path) != 0)
		return uwf_error_from_errno("cannot write %s", path);
	*path_out = UWF_TAKE(path);
	return NULL;
}

struct uwf_error *uwf_folder_save_finding(const char *folder, const struct uwf_case *kase,
					  char **path_out)
{
	UWF_FORMAT(draft, "%s/" UWF_DRAFT_PREFIX "XXXXXX", folder);
	UWF_AUTO(uwf_fd_close) int fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return uwf_error_from_errno("cannot write a finding in %s", folder);
	struct uwf_error *err = uwf_case_save(kase, draft);
	if (!err)
		err = name_draft(folder, draft, &kase->finding->result, path_out);
	if (err)
		unlink(draft);
	return err;
}

/** Earlier versions left out the second hash. */
static bool is_finding_name(const char *name)
{
	const char *rest = NULL;
	for (enum uwf_verdict verdict = 0; verdict < UWF_VERDICT_COUNT; verdict++)
		if (uwf_verdict_is_failure(verdict) &&
		    uwf_text_starts(name, uwf_verdict_name(verdict)))
			rest = name + strlen(uwf_verdict_name(verdict));
	size_t hash_count = 0;
	for (; rest && *rest == '-' && strspn(rest + 1, HEX_DIGITS) == UWF_ID_SHORT_LENGTH;
	     hash_count++)
		rest += 1 + UWF_ID_SHORT_LENGTH;
	return hash_count && strcmp(rest, ".uwf") == 0;
}

struct uwf_error *uwf_folder_list_findings(const char *folder, struct uwf_strings *paths)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings all = {0};
	if (uwf_path_exists(folder))
		UWF_TRY(uwf_folder_list(folder, ".uwf", &all));
	for (size_t i = 0; i < all.count; i++)
		if (is_finding_name(uwf_path_name(all.items[i])))
			uwf_strings_add(paths, UWF_TAKE(all.items[i]));
	return NULL;
}

struct uwf_error *uwf_folder_move(const char *path, const char *folder, const char *subfolder)
{
	UWF_FORMAT(parent, "%s/%s", folder, subfolder);
	UWF_FORMAT(moved, "%s/%s", parent, uwf_path_name(path));
	UWF_TRY(uwf_folder_create(parent));
	// Another shard in the same folder may have been quicker.
	if (rename(path, moved) != 0 && errno != ENOENT)
		return uwf_error_from_errno("cannot move %s to %s", path, parent);
	return NULL;
}

void uwf_folder_drop_logs(const char *folder)
{
	UWF_FORMAT(state, "%s/" UWF_STATE_FOLDER, folder);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	uwf_error_destroy(uwf_folder_list(state, ".log", &paths));
	for (size_t i = 0; i < paths.count; i++)
		if (uwf_text_starts(uwf_path_name(paths.items[i]), "libfuzzer"))
			unlink(paths.items[i]);
}

struct uwf_error *uwf_folder_save_log(const char *folder, const struct uwf_bytes *log,
				      bool is_shard)
{
	uwf_folder_drop_logs(folder);
	struct uwf_id content = uwf_digest(log->size ? log->data : (void *)"", log->size);
	UWF_FORMAT(path, "%s/" UWF_STATE_FOLDER "/libfuzzer%s%.*s.log", folder, is_shard ? "-" : "",
		   is_shard ? UWF_ID_SHORT_LENGTH : 0, uwf_id_format(&content).text);
	return uwf_file_write(path, log->data, log->size);
}

/** libFuzzer names an input after its SHA-1, and does not write it in one step. */
static bool is_cut_off(const char *path, struct uwf_bytes *file)
{
	uint8_t named[UWF_SHA1_SIZE], real[UWF_SHA1_SIZE];
	const char *name = uwf_path_name(path);
	if (strlen(name) != 2 * sizeof(named) || !uwf_hex_decode(name, sizeof(named), named))
		return false;
	uwf_digest_sha1(uwf_bytes_text(file), file->size, real);
	return memcmp(named, real, sizeof(real)) != 0;
}

struct idle_input {
	time_t written;
	const char *path;
};

static int compare_newest_first(const void *left, const void *right)
{
	const struct idle_input *first = left, *second = right;
	if (first->written != second->written)
		return first->written > second->written ? -1 : 1;
	return strcmp(first->path, second->path);
}

struct uwf_error *uwf_folder_tidy_queue(const char *folder, const struct uwf_bases *bases,
					struct uwf_queue_counts *counts_out)
{
	UWF_FORMAT(queue, "%s/" UWF_QUEUE_FOLDER, folder);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_TRY(uwf_folder_create(queue));
	UWF_TRY(uwf_folder_list(queue, "", &paths));
	UWF_AUTO(uwf_freep) struct idle_input *idle = uwf_alloc(paths.count + 1, sizeof(*idle));
	struct uwf_queue_counts counts = {0};
	for (size_t i = 0; i < paths.count; i++) {
		const char *path = paths.items[i];
		UWF_AUTO(uwf_error_destroyp)
		struct uwf_error *err = uwf_file_read(path, UWF_FILE_MAX_SIZE, &file);
		struct stat status;
		if (err || stat(path, &status) != 0)
			continue;
		if (is_cut_off(path, &file))
			unlink(path);
		else if (file.size >= UWF_INPUT_KEY_SIZE &&
			 uwf_bases_find(bases, uwf_le_load(file.data, UWF_INPUT_KEY_SIZE)))
			counts.usable_count++;
		else
			idle[counts.idle_count++] = (struct idle_input){status.st_mtime, path};
	}
	UWF_SORT(idle, counts.idle_count, compare_newest_first);
	for (size_t i = IDLE_MAX_COUNT; i < counts.idle_count; i++)
		unlink(idle[i].path);
	*counts_out = counts;
	return NULL;
}

/** Links are not followed: the source may have come from another machine. */
static struct uwf_error *add_missing(const char *to, const char *from, unsigned depth,
				     size_t *count)
{
	struct stat status;
	if (lstat(from, &status) != 0)
		return NULL;
	if (S_ISREG(status.st_mode) && !uwf_path_exists(to)) {
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
		UWF_TRY(uwf_file_read(from, UWF_FILE_MAX_SIZE, &file));
		++*count;
		return uwf_file_write(to, file.data, file.size);
	}
	if (!S_ISDIR(status.st_mode) || depth == STATE_MAX_DEPTH)
		return NULL;
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	UWF_TRY(uwf_folder_list(from, "", &paths));
	UWF_TRY(uwf_folder_create(to));
	for (size_t i = 0; i < paths.count; i++) {
		UWF_FORMAT(copy, "%s/%s", to, uwf_path_name(paths.items[i]));
		UWF_TRY(add_missing(copy, paths.items[i], depth + 1, count));
	}
	return NULL;
}

struct uwf_error *uwf_folder_add_state(const char *folder, const char *source, size_t *count)
{
	UWF_FORMAT(to, "%s/" UWF_STATE_FOLDER, folder);
	UWF_FORMAT(from, "%s/" UWF_STATE_FOLDER, source);
	return add_missing(to, from, 0, count);
}
