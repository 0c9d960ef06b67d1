#include "fuzz/output/reached.h"

#include "base/alloc.h"
#include "base/range.h"
#include "base/text.h"
#include "fuzz/output/json_value.h"

#include <inttypes.h>
#include <stdlib.h>

/** Makes room for a zeroed element at @index of a heap array. */
#define INSERT(array, count, index)                         \
	(UWF_APPEND(array, count),                          \
	 memmove(&(array)[(index) + 1], &(array)[index],    \
		 ((count)-1 - (index)) * sizeof(*(array))), \
	 memset(&(array)[index], 0, sizeof(*(array))))

void uwf_reached_deinit(struct uwf_reached *reached)
{
	UWF_EACH(module, reached->modules, reached->module_count) {
		UWF_EACH(function, module->functions, module->function_count) {
			free(function->symbol);
			free(function->blocks);
		}
		free(module->functions);
		free(module->name);
		free(module->build_id);
	}
	free(reached->modules);
	*reached = (struct uwf_reached){0};
}

struct uwf_reached_module *uwf_reached_get_module(struct uwf_reached *reached, const char *name,
						  const char *build_id)
{
	size_t index = UWF_LOWER_BOUND(i, reached->module_count,
				       strcmp(reached->modules[i].name, name) < 0);
	for (; index < reached->module_count && strcmp(reached->modules[index].name, name) == 0;
	     index++)
		if (strcmp(reached->modules[index].build_id, build_id) == 0)
			return &reached->modules[index];
	INSERT(reached->modules, reached->module_count, index);
	reached->modules[index].name = uwf_alloc_string(name);
	reached->modules[index].build_id = uwf_alloc_string(build_id);
	return &reached->modules[index];
}

struct uwf_reached_function *uwf_reached_get_function(struct uwf_reached_module *module,
						      uint64_t offset)
{
	size_t index =
		UWF_LOWER_BOUND(i, module->function_count, module->functions[i].offset < offset);
	if (index == module->function_count || module->functions[index].offset != offset)
		INSERT(module->functions, module->function_count, index);
	module->functions[index].offset = offset;
	return &module->functions[index];
}

void uwf_reached_add_block(struct uwf_reached_function *function, uint64_t offset, bool is_reached)
{
	size_t index =
		UWF_LOWER_BOUND(i, function->block_count, function->blocks[i].offset < offset);
	if (index == function->block_count || function->blocks[index].offset != offset)
		INSERT(function->blocks, function->block_count, index);
	struct uwf_reached_block *block = &function->blocks[index];
	function->reached_count += is_reached && !block->is_reached;
	*block = (struct uwf_reached_block){offset, is_reached || block->is_reached};
}

void uwf_reached_add_module(struct uwf_reached *reached, const struct uwf_reached_module *other)
{
	struct uwf_reached_module *module =
		uwf_reached_get_module(reached, other->name, other->build_id);
	module->function_total = other->function_total;
	UWF_EACH(given, other->functions, other->function_count) {
		struct uwf_reached_function *function =
			uwf_reached_get_function(module, given->offset);
		if (given->symbol && !function->symbol)
			function->symbol = uwf_alloc_string(given->symbol);
		UWF_EACH(block, given->blocks, given->block_count)
			uwf_reached_add_block(function, block->offset, block->is_reached);
	}
}

struct uwf_block_counts uwf_reached_count_blocks(const struct uwf_reached_module *module)
{
	struct uwf_block_counts counts = {0};
	UWF_EACH(function, module->functions, module->function_count) {
		counts.reached_count += function->reached_count;
		counts.known_count += function->block_count;
	}
	return counts;
}

char *uwf_reached_describe(const struct uwf_reached_module *module)
{
	struct uwf_block_counts counts = uwf_reached_count_blocks(module);
	uint64_t total = uwf_max(module->function_total, module->function_count);
	return uwf_alloc_format("%zu of %" PRIu64 " function%s, and %zu of %s %zu block%s",
				module->function_count, UWF_COUNTED(total), counts.reached_count,
				module->function_count == 1 ? "its" : "their",
				UWF_COUNTED(counts.known_count));
}

static json_t *function_json(const struct uwf_reached_function *function)
{
	json_t *hit = json_array(), *missed = json_array();
	UWF_EACH(block, function->blocks, function->block_count)
		json_array_append_new(block->is_reached ? hit : missed,
				      uwf_json_addr(block->offset));
	return json_pack("{so so so so}", "symbol", uwf_json_text(function->symbol), "offset",
			 uwf_json_addr(function->offset), "reached", hit, "missed", missed);
}

json_t *uwf_reached_json(const struct uwf_reached *reached)
{
	json_t *list = json_array();
	UWF_EACH(module, reached->modules, reached->module_count) {
		json_t *functions = json_array();
		UWF_EACH(function, module->functions, module->function_count)
			json_array_append_new(functions, function_json(function));
		struct uwf_block_counts counts = uwf_reached_count_blocks(module);
		json_array_append_new(
			list,
			json_pack("{so so sI sI sI so}", "module", uwf_json_text(module->name),
				  "build_id", uwf_json_text(module->build_id), "all_functions",
				  (json_int_t)module->function_total, "blocks",
				  (json_int_t)counts.known_count, "blocks_reached",
				  (json_int_t)counts.reached_count, "functions", functions));
	}
	return list;
}

static bool read_offset(const json_t *value, uint64_t *offset_out)
{
	return json_is_string(value) && uwf_number_parse(json_string_value(value), offset_out);
}

static bool add_blocks(struct uwf_reached_function *function, const json_t *list, bool is_reached)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		uint64_t offset;
		if (!read_offset(json_array_get(list, i), &offset))
			return false;
		uwf_reached_add_block(function, offset, is_reached);
	}
	return json_is_array(list);
}

static bool add_function(struct uwf_reached_module *module, const json_t *object)
{
	uint64_t offset;
	if (!read_offset(json_object_get(object, "offset"), &offset))
		return false;
	struct uwf_reached_function *function = uwf_reached_get_function(module, offset);
	const char *symbol = json_string_value(json_object_get(object, "symbol"));
	if (symbol && !function->symbol)
		function->symbol = uwf_alloc_string(symbol);
	return add_blocks(function, json_object_get(object, "reached"), true) &&
	       add_blocks(function, json_object_get(object, "missed"), false);
}

static bool add_module(struct uwf_reached *reached, json_t *object)
{
	const char *name, *build_id;
	json_int_t total;
	json_t *functions;
	if (json_unpack(object, "{ss ss sI so}", "module", &name, "build_id", &build_id,
			"all_functions", &total, "functions", &functions) != 0 ||
	    total < 0)
		return false;
	struct uwf_reached_module *module = uwf_reached_get_module(reached, name, build_id);
	module->function_total = (uint64_t)total;
	for (size_t i = 0; i < json_array_size(functions); i++)
		if (!add_function(module, json_array_get(functions, i)))
			return false;
	return json_is_array(functions);
}

bool uwf_reached_add_json(struct uwf_reached *reached, const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!add_module(reached, json_array_get(list, i)))
			return false;
	return !list || json_is_array(list);
}
