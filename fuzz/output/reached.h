/** Which of a target's functions and blocks campaigns have reached. Offsets are ELF addresses. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

struct uwf_reached_block {
	uint64_t offset;
	bool is_reached;
};

struct uwf_reached_function {
	uint64_t offset;
	/** NULL if the module does not name it. */
	char *symbol;
	/** All that are known, by offset. */
	struct uwf_reached_block *blocks;
	size_t block_count, reached_count;
};

struct uwf_reached_module {
	/** `build_id` is the hash of a file that has none. */
	char *name, *build_id;
	/** Only those that were reached, by offset, out of `function_total`. */
	struct uwf_reached_function *functions;
	size_t function_count;
	uint64_t function_total;
};

/** `{0}` is empty. */
struct uwf_reached {
	/** By name, and then in the order in which they were added. */
	struct uwf_reached_module *modules;
	size_t module_count;
};

void uwf_reached_deinit(struct uwf_reached *reached);

/** These add one if there is none. It stays in place until the next is added. */
struct uwf_reached_module *uwf_reached_get_module(struct uwf_reached *reached, const char *name,
						  const char *build_id);
struct uwf_reached_function *uwf_reached_get_function(struct uwf_reached_module *module,
						      uint64_t offset);
/** A block that has once been added as reached stays so. */
void uwf_reached_add_block(struct uwf_reached_function *function, uint64_t offset, bool is_reached);

void uwf_reached_add_module(struct uwf_reached *reached, const struct uwf_reached_module *other);

struct uwf_block_counts {
	size_t reached_count, known_count;
};

struct uwf_block_counts uwf_reached_count_blocks(const struct uwf_reached_module *module);

/** Such as "3 of 20 functions, and 30 of their 41 blocks". The caller frees it. */
char *uwf_reached_describe(const struct uwf_reached_module *module);

/** As docs/reference/json.md has it. */
json_t *uwf_reached_json(const struct uwf_reached *reached);
/** Adds such a list, which may be NULL. Returns false if it is malformed. */
bool uwf_reached_add_json(struct uwf_reached *reached, const json_t *list);
