/** Makes a case of a thread that stands at the first instruction of a signal handler. */
#pragma once

#include "capture/placer.h"
#include "core/case.h"
#include "core/handler_entry.h"

/** Keeps the modules that it finds in memory, and writes no corpus. */
struct uwf_handler_cases {
	struct uwf_placer placer;
	struct uwf_id_set modules;
	const char *frames_option;
};

/** @frames_option is as in replay/in_place/source/walkers.h. */
void uwf_handler_cases_init(struct uwf_handler_cases *cases, const char *frames_option);
void uwf_handler_cases_deinit(struct uwf_handler_cases *cases);

/**
 * @snapshot has its layout, signal, siginfo and thread pointer. This gives it the context in the
 * frame at @sp, its stacks and its modules, and fills in all that they tell of @entry. Returns
 * false if no frame is there.
 */
bool uwf_handler_cases_read(struct uwf_handler_cases *cases, const struct uwf_process *process,
			    uint64_t pc, uint64_t sp, struct uwf_snapshot *snapshot,
			    struct uwf_handler_entry *entry);

/** Fills in the handler's name, its walkers and errno's address. @snapshot has its modules. */
void uwf_handler_entry_look_up(struct uwf_handler_entry *entry, const struct uwf_snapshot *snapshot,
			       const struct uwf_process *process, const char *frames_option);

/** Adds @entry to @snapshot, seals that, and makes the case. */
struct uwf_case *uwf_handler_cases_finish(struct uwf_snapshot *snapshot,
					  const struct uwf_handler_entry *entry,
					  const struct uwf_origin *origin);
