/** Provides files for a case's modules, since debuggers read symbols only from files. */
#pragma once

#include "base/observer.h"
#include "core/case.h"
#include "corpus/elf/elf.h"

struct uwf_module_file {
	/** NULL for the vdso, and where only a few of a module's pages are left. */
	char *path;
	/** Of that file, or else of what the case has. */
	struct uwf_elf_facts facts;
	uint64_t entry_addr;
	/** Those facts come from all that the loader would map. */
	bool is_whole;
	/** Its dynamic section, as the file has it. */
	struct uwf_bytes dynamic;
};

struct uwf_module_files {
	struct uwf_module_file *items;
	size_t count, copy_count;
	/** Which of them is the program, and no library. */
	size_t program_index;
};

/**
 * Takes the file at a module's recorded path if it is the same build, and not edited. Otherwise
 * writes the case's copy into @folder, which is created when needed. @files needs deinit even after
 * an error.
 */
UWF_CHECKED struct uwf_error *uwf_module_files_init(struct uwf_module_files *files,
						    const struct uwf_case *kase, const char *folder,
						    const struct uwf_observer *observer);
void uwf_module_files_deinit(struct uwf_module_files *files);

/** For a caller that writes the files itself: sets all but the path, and returns `is_whole`. */
bool uwf_module_file_learn(struct uwf_module_file *file, const struct uwf_module *module);
/**
 * A debugger reads unwind tables from the file, so this makes the edits of module number @placement
 * in its copy at @fd. Returns whether it made any. With an @fd of -1, it only says if there are
 * any.
 */
bool uwf_module_file_patch(const struct uwf_snapshot *view, size_t placement, int fd);
/** Sets `program_index`, once each file is learnt. */
void uwf_module_files_find_program(struct uwf_module_files *files);
/** The last part of a recorded @path, made fit to name a file. The caller frees it. */
char *uwf_module_file_name(const char *path);

/** Encodes a case in a format that refers to such files. */
typedef struct uwf_error *uwf_dump_encoder(const struct uwf_case *kase,
					   const struct uwf_module_files *files,
					   struct uwf_bytes *out);
