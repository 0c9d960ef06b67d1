/**
 * What a harness needs at run time: the folder NAME.unwindfuzz beside the executable NAME. Only the
 * harness that it was made with reads it, so it is no stored format.
 */
#pragma once

#include "replay/protocol.h"

#include <limits.h>

#define UWF_HARNESS_SUFFIX ".unwindfuzz"
/** A struct uwf_harness_files_settings. */
#define UWF_HARNESS_SETTINGS "settings"
/** What a worker finds at UWF_FD_MODULES and UWF_FD_BATCH. The cases have no edits. */
#define UWF_HARNESS_MODULES "modules"
#define UWF_HARNESS_BATCH "batch"
/** A folder with the target and its libraries. */
#define UWF_HARNESS_LIBRARIES "lib"
/** The same cases as a corpus, for reading artifacts. */
#define UWF_HARNESS_CORPUS "corpus"

struct uwf_harness_files_settings {
	/** Names in UWF_HARNESS_LIBRARIES. The second may be empty. */
	char target_name[NAME_MAX + 1], library_name[NAME_MAX + 1];
	uint64_t modules_size, batch_size;
	uint32_t corrupt;
	/** The start of a control block: what a supervisor sets before a run. */
	uint8_t control[offsetof(struct uwf_control, hung_beat)];
};

struct uwf_harness_files {
	char *program_path, *folder, *target_path;
	struct uwf_harness_files_settings settings;
};

/** Prints why the harness cannot work, and exits with 2. */
void uwf_harness_fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

void uwf_harness_files_init(struct uwf_harness_files *files);

/** Makes a worker's control block and descriptors, and gives the other end of its socket. */
struct uwf_control *uwf_harness_files_connect(const struct uwf_harness_files *files,
					      int fds_out[UWF_WORKER_FD_COUNT], int *socket_fd_out);
/** uwf_control_watch(), with a harness's limit. */
bool uwf_harness_watch(struct uwf_control *control, struct uwf_watchdog *watchdog, pid_t pid);

/** Loads the target and its libraries, in place of any that the machine has. */
void uwf_harness_files_load_libraries(const struct uwf_harness_files *files);
