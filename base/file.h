/** Reads, writes and lists files and folders. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

#include <stdbool.h>

/** For UWF_AUTO on a descriptor. Ignores a negative one, and leaves -1. */
void uwf_fd_close(int *fd);

/** Reads or writes all of @size bytes at @off. Reading past the end fails with ENODATA. */
bool uwf_fd_read_at(int fd, void *data, size_t size, uint64_t off);
bool uwf_fd_write_at(int fd, const void *data, size_t size, uint64_t off);
bool uwf_fd_write(int fd, const void *data, size_t size);

/** Replaces the contents of @bytes with the file's. Works on /proc and pipes too. */
UWF_CHECKED struct uwf_error *uwf_file_read(const char *path, size_t max_size,
					    struct uwf_bytes *bytes);

#define UWF_DRAFT_PREFIX ".tmp-"

/** Writes under a temporary name, syncs and renames: @path is either whole or untouched. */
UWF_CHECKED struct uwf_error *uwf_file_write(const char *path, const void *data, size_t size);

/** Removes the temporary files that killed writers left in @folder over a day ago. */
void uwf_folder_drop_drafts(const char *folder);

bool uwf_path_exists(const char *path);
bool uwf_path_is_folder(const char *path);

bool uwf_path_is_same(const char *left, const char *right);

/** Creates @path and its parents, where they are missing. */
UWF_CHECKED struct uwf_error *uwf_folder_create(const char *path);

/** A new, private folder in $TMPDIR. The caller frees the path. */
UWF_CHECKED struct uwf_error *uwf_scratch_folder_create(char **path_out);

void uwf_scratch_folder_remove(const char *path);

struct uwf_strings {
	char **items;
	size_t count;
};

void uwf_strings_deinit(struct uwf_strings *strings);

/** Takes @text, which may be NULL. */
void uwf_strings_add(struct uwf_strings *strings, char *text);
void uwf_strings_add_copy(struct uwf_strings *strings, const char *text);
void uwf_strings_add_lines(struct uwf_strings *lines, const char *text);
#define UWF_STRINGS_PRINTF(strings, ...) uwf_strings_add(strings, uwf_alloc_format(__VA_ARGS__))
bool uwf_strings_have(const struct uwf_strings *strings, const char *text);

/** Appends the paths of the entries whose names end in @suffix, sorted, without hidden ones. */
UWF_CHECKED struct uwf_error *uwf_folder_list(const char *path, const char *suffix,
					      struct uwf_strings *paths);

/** The same for the files in @folder and below it, but not in hidden or linked folders. */
UWF_CHECKED struct uwf_error *uwf_folder_list_below(const char *folder, const char *suffix,
						    struct uwf_strings *paths);
