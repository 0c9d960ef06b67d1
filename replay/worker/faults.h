/** Turns the target's fatal signals, and the supervisor's watchdog, into verdicts. */
#pragma once

void uwf_faults_install(void);
