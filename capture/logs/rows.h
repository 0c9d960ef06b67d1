/** The lists in a report: hex dumps and mappings. */
#pragma once

#include "capture/logs/scan.h"

/** Reads the units after @match into memory at @addr. Returns how many bytes they are. */
size_t uwf_log_read_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match, uint64_t addr,
			const struct uwf_log_rows *rows);

/** For `take`, where the field is the address of a row under a rule's heading. */
bool uwf_log_take_row(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** For `take`, on the heading of a list of mappings, and on whatever follows that list. */
bool uwf_log_take_mappings_start(struct uwf_log_scan *scan, struct uwf_pattern_match *match);
bool uwf_log_take_mappings_end(struct uwf_log_scan *scan, struct uwf_pattern_match *match);

/** Adds the mapping whose name follows @match. Returns false outside a list. */
bool uwf_log_read_mapping(struct uwf_log_scan *scan, struct uwf_pattern_match *match,
			  struct uwf_range range, const char *permissions, uint64_t file_off);

/** A line of /proc/PID/maps, and its `take`. */
#define UWF_LOG_PROC_MAPPING "%x-%x %p %x %x:%x %d"
bool uwf_log_take_proc_mapping(struct uwf_log_scan *scan, struct uwf_pattern_match *match);
