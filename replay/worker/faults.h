/**
 * Turns the target's fatal signals, and the supervisor's watchdog, into verdicts. The handlers and
 * the mask that the target sets are only noted, so that no fault can pass the worker by.
 */
#pragma once

#include "replay/worker/hooks/imports.h"

#include <signal.h>

extern const struct uwf_hook uwf_signal_hooks[];

/** Takes over the handlers that the target's constructors have installed. */
void uwf_faults_install(void);

/** Gives @take each SIGTRAP first. It returns whether the code that was stopped may go on. */
void uwf_faults_intercept_traps(bool (*take)(const siginfo_t *info, void *context));

/** Call before and after a handler runs. The target's handlers start as set-up left them. */
void uwf_faults_begin(void);
void uwf_faults_end(void);

bool uwf_faults_target_blocks(int signal);
