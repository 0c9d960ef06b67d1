/** Names for code that no module holds, such as a JIT compiler's. `{0}` is empty. */
#pragma once

#include "core/module.h"

/** What a cause or a summary gives as the module of such code. */
#define UWF_GENERATED_MODULE "[jit]"

/** Sorted and disjoint, in the process's own addresses. */
struct uwf_code_names {
	struct uwf_symbol *items;
	size_t count;
};

void uwf_code_names_deinit(struct uwf_code_names *names);
struct uwf_code_names uwf_code_names_clone(const struct uwf_code_names *names);

/** Appends a copy. Returns false unless @range lies above those so far. */
bool uwf_code_names_add(struct uwf_code_names *names, struct uwf_range range, const char *name);

const struct uwf_symbol *uwf_code_names_find(const struct uwf_code_names *names, uint64_t addr);

void uwf_code_names_encode(const struct uwf_code_names *names, struct uwf_bytes *out);
void uwf_code_names_decode_one(struct uwf_code_names *names, struct uwf_reader *body);
