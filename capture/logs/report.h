/** All that a log says of one thread at one moment, and the snapshot that it makes. */
#pragma once

#include "capture/logs/facts.h"
#include "core/snapshot.h"
#include "process/maps.h"

struct uwf_log_dialect;

enum { UWF_LOG_FUNCTION_SIZE = 256 };

struct uwf_log_report {
	const struct uwf_log_dialect *dialect;
	struct uwf_log_facts facts;
	/** It lists registers, beyond the few that a headline names. */
	bool has_dump;
	/** Why it must not be used, as words that follow "the report". NULL if it may be. */
	const char *refusal;
	/** Such words, for a kind of report that seldom has a pc. */
	const char *why_no_pc;
	/** What it calls the function at the pc, or empty. No later frame may replace that. */
	char function[UWF_LOG_FUNCTION_SIZE];
	bool has_top_frame;
	/** A register whose value was cut or garbled, or empty. */
	char damaged_reg[16];

	struct uwf_memory memory;
	/** Adjoining rows, which become one region of `memory`. */
	struct uwf_bytes run;
	uint64_t run_addr;
	bool lost_memory;

	struct uwf_maps maps;
	/** What the log says that the list's length is, or 0. */
	uint64_t declared_mapping_count;
	/** The list's heading was seen, its end was seen, and something in between is missing. */
	bool maps_began, maps_ended, lost_mappings;
};

void uwf_log_report_deinit(struct uwf_log_report *report);

/** Whether it is more than a stray phrase, or the lines that come before a headline. */
bool uwf_log_report_is_real(const struct uwf_log_report *report);

void uwf_log_report_add_memory(struct uwf_log_report *report, uint64_t addr, const uint8_t *bytes,
			       size_t size);

/** For rows that descend. */
void uwf_log_report_add_word_below(struct uwf_log_report *report, uint64_t addr, uint64_t word);

/** Call it after the last uwf_log_report_add_memory(). */
void uwf_log_report_finish(struct uwf_log_report *report);

void uwf_log_report_add_mapping(struct uwf_log_report *report, const struct uwf_mapping *mapping);

/**
 * The sealed snapshot of a report that has a pc, read as one of @arch. Appends to @losses each
 * thing that the report should have had and lacks, after "; ".
 */
struct uwf_snapshot *uwf_log_report_snapshot(const struct uwf_log_report *report,
					     enum uwf_log_arch arch, struct uwf_bytes *losses);
