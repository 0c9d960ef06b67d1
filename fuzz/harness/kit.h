/**
 * What a harness needs at run time: the folder NAME.unwindfuzz beside the executable NAME. Only the
 * harness that it was made with reads it, so it is no stored format.
 */
#pragma once

#include "replay/protocol.h"

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#define UWF_KIT_SUFFIX ".unwindfuzz"
/** A struct uwf_kit_settings. */
#define UWF_KIT_SETTINGS "settings"
/** What a worker finds at UWF_FD_MODULES and UWF_FD_DECK. The cases have no edits. */
#define UWF_KIT_MODULES "modules"
#define UWF_KIT_DECK "deck"
/** A folder with the target and its libraries. */
#define UWF_KIT_LIBRARIES "lib"
/** The same cases as a corpus, for reading artifacts. */
#define UWF_KIT_CORPUS "corpus"

struct uwf_kit_settings {
	/** Names in UWF_KIT_LIBRARIES. The second may be empty. */
	char target_name[NAME_MAX + 1], library_name[NAME_MAX + 1];
	uint64_t modules_size, deck_size;
	uint32_t corrupt;
	/** The start of a control block: what a supervisor sets before a run. */
	uint8_t control[offsetof(struct uwf_control, hung_beat)];
};

struct uwf_kit {
	char *program_path, *folder, *target_path;
	struct uwf_kit_settings settings;
};

/** Prints why the harness cannot work, and exits with 2. */
void uwf_harness_fail(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/** Finds this executable's kit. */
void uwf_kit_init(struct uwf_kit *kit);

/** Opens one of its files. */
int uwf_kit_open(const struct uwf_kit *kit, const char *name);

/** A control block with its settings, and the descriptor by which to share it. */
struct uwf_control *uwf_kit_create_control(const struct uwf_kit *kit, int *fd_out);

/** Loads the target and its libraries, in place of any that the machine has. */
void uwf_kit_load_libraries(const struct uwf_kit *kit);
