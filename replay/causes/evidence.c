#include "replay/causes/evidence.h"

#include "base/text.h"
#include "core/cause/shape.h"
#include "corpus/digest.h"

// An unwinder reads a few bytes of code at a pc, and any of a frame's slots first.
enum { NEAR_SIZE = 256 };

void uwf_cause_identify(struct uwf_cause *cause, enum uwf_blame blame, const char *format, ...)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes key = {0};
	uwf_bytes_printf(&key, "%s ", uwf_blame_name(blame));
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&key, format, args));
	struct uwf_id hash = uwf_digest(key.data, key.size);
	cause->blame = (uint8_t)blame;
	cause->id = uwf_alloc_format("%.*s", UWF_CAUSE_ID_LENGTH, uwf_id_format(&hash).text);
}

void uwf_cause_identify_by_failure(struct uwf_cause *cause, enum uwf_blame blame,
				   const struct uwf_result *failure, enum uwf_edit_role role)
{
	enum uwf_shape shape = uwf_result_shape(failure);
	uwf_cause_identify(cause, blame, "%s%s%s%s%s", failure->signature, role ? " " : "",
			   role ? uwf_edit_role_describe(role) : "", shape ? " " : "",
			   uwf_shape_describe(shape));
}

static char *copy_unless_empty(const char *text)
{
	return text && *text ? uwf_alloc_string(text) : NULL;
}

void uwf_cause_locate_in_target(struct uwf_cause *cause, const struct uwf_evidence *evidence)
{
	const struct uwf_result *result = evidence->result;
	const struct uwf_target_info *target = evidence->target;
	// Where a hang is interrupted is a matter of chance.
	size_t count = result->verdict == UWF_VERDICT_HANG ? 0 : result->site_count;
	const struct uwf_site *site =
		UWF_FIND(item, result->sites, count, !uwf_library_is_runtime(item->module));
	if (!site && count)
		site = result->sites;
	cause->module =
		copy_unless_empty(site ? site->module : uwf_path_name(target->library_path));
	cause->path = copy_unless_empty(site ? site->path : target->library_path);
	cause->build_id = copy_unless_empty(site ? site->build_id : target->build_id);
	if (!site)
		return;
	cause->symbol = copy_unless_empty(site->symbol);
	// The other sites are return addresses.
	cause->range = (struct uwf_range){site->offset - (site != result->sites), 1};
	cause->function_offset = site->function_offset;
	uwf_cause_add_debug_names(cause, evidence);
}

void uwf_cause_add_debug_names(struct uwf_cause *cause, const struct uwf_evidence *evidence)
{
	if (!cause->path)
		return;
	struct uwf_source_place place =
		uwf_sources_find(evidence->experiment.sources, cause->path, cause->build_id,
				 cause->range.size ? cause->range.start : cause->function_offset);
	if (!cause->symbol)
		cause->symbol = copy_unless_empty(place.symbol);
	if (cause->range.size && place.file)
		cause->source = uwf_alloc_format("%s:%d", place.file, place.line);
}

const char *uwf_evidence_actor(const struct uwf_evidence *evidence)
{
	const char *name = evidence->target->name;
	return strcmp(name, UWF_IN_PLACE_TARGET) == 0 ? "the handler"
	       : strcmp(name, UWF_TABLES_TARGET) == 0 ? "an unwinder"
						      : name;
}

const char *uwf_evidence_failure(const struct uwf_evidence *evidence)
{
	static const char *const words[UWF_VERDICT_COUNT] = {
		[UWF_VERDICT_CRASH] = "crashes",
		[UWF_VERDICT_OOM] = "runs out of memory",
		[UWF_VERDICT_WRONG] = "reports a false frame",
		[UWF_VERDICT_STACK] = "overruns its stack",
		[UWF_VERDICT_UNSAFE] = "does what is not async-signal-safe",
		[UWF_VERDICT_CLOBBER] = "changes the interrupted code's registers",
	};
	const struct uwf_result *result = evidence->result;
	if (uwf_result_shape(result))
		return uwf_shape_describe(uwf_result_shape(result));
	if (result->verdict == UWF_VERDICT_WRONG && evidence->view->trace)
		return "decodes it wrongly";
	if (result->verdict == UWF_VERDICT_WRONG && result->wrong_index >= result->frame_count)
		return "stops short";
	return words[result->verdict];
}

size_t uwf_evidence_count_common(const struct uwf_evidence *evidence,
				 const struct uwf_table_walk *walk)
{
	const struct uwf_result *result = evidence->result;
	size_t count = 0;
	while (count < uwf_min(result->frame_count, walk->count) &&
	       result->frames[count].pc == walk->frames[count].pc)
		count++;
	return count;
}

bool uwf_evidence_faults_at(const struct uwf_evidence *evidence, uint64_t addr)
{
	const struct uwf_fault *fault = &evidence->result->fault;
	const struct uwf_arch *arch = evidence->view->arch;
	if (fault->has_addr)
		return ((fault->addr - addr + NEAR_SIZE) & ~arch->tag_mask) <=
		       UINT64_C(2) * NEAR_SIZE;
	// The CPU names no address that is not canonical.
	return fault->code == SI_KERNEL && addr + arch->user_end_addr >= 2 * arch->user_end_addr;
}

/** A null pointer of the target's own lands in the first page too, so there near is not enough. */
static bool was_led_to(const struct uwf_evidence *evidence, uint64_t addr)
{
	const struct uwf_fault *fault = &evidence->result->fault;
	return addr < UWF_PAGE_SIZE ? addr && fault->has_addr && fault->addr - addr < UWF_WORD_SIZE
				    : uwf_evidence_faults_at(evidence, addr);
}

bool uwf_evidence_follows(const struct uwf_evidence *evidence, const struct uwf_table_walk *walk,
			  size_t index)
{
	const struct uwf_result *result = evidence->result;
	if (result->frame_count) {
		size_t count = uwf_evidence_count_common(evidence, walk);
		return count > index ||
		       (count == index && (count == result->frame_count || count == walk->count));
	}
	if (walk->ending == UWF_TABLES_LEAD_NOWHERE)
		return result->verdict == UWF_VERDICT_HANG || result->verdict == UWF_VERDICT_LOOP;
	if (walk->ending == UWF_TABLES_LEAD_TO_FAULT)
		return was_led_to(evidence, walk->fault_addr);
	return walk->ending == UWF_TABLES_LEAD_TO_NO_CODE &&
	       was_led_to(evidence, walk->frames[walk->count - 1].pc);
}
