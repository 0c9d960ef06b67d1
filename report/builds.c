#include "report/builds.h"

#include "corpus/digest.h"
#include "report/describe/cause.h"

#include <stdlib.h>

const char *uwf_fate_name(enum uwf_fate fate)
{
	static const char *const names[UWF_FATE_COUNT] = {"new", "remains", "untested", "fixed"};
	return names[fate];
}

static void failure_deinit(struct uwf_build_failure *failure)
{
	free(failure->title);
	free(failure->signature);
	free(failure->name);
	uwf_cause_deinit(&failure->cause);
}

void uwf_build_comparison_deinit(struct uwf_build_comparison *comparison)
{
	UWF_EACH(change, comparison->changes, comparison->count) {
		failure_deinit(&change->before);
		failure_deinit(&change->after);
	}
	free(comparison->changes);
}

static bool is_same_text(const char *left, const char *right)
{
	return left && right ? strcmp(left, right) == 0 : left == right;
}

bool uwf_failures_are_alike(const struct uwf_result *before, const struct uwf_result *after)
{
	const struct uwf_cause *old = &before->cause, *new = &after->cause;
	if (old->id && is_same_text(old->id, new->id))
		return true;
	if (before->verdict != after->verdict || before->fault.signal != after->fault.signal)
		return false;
	if (before->verdict == UWF_VERDICT_UNSAFE || before->verdict == UWF_VERDICT_CLOBBER)
		return is_same_text(before->subject, after->subject);
	// The id of a fault in the program does not depend on the target's build.
	return !old->id || !new->id || (old->blame == new->blame && !uwf_cause_is_in_program(old));
}

static const char *key_of(const char *signature, const struct uwf_cause *cause)
{
	return cause->id ? cause->id : signature;
}

static bool is_of(const struct uwf_build_failure *failure, const char *key)
{
	return failure->signature && strcmp(key_of(failure->signature, &failure->cause), key) == 0;
}

/** One case, on its way in. */
struct sample {
	const struct uwf_case *kase;
	const char *path, *target;
};

static void keep_first(struct uwf_build_failure *failure, const struct sample *sample,
		       const struct uwf_result *result)
{
	if (!failure->signature)
		*failure = (struct uwf_build_failure){
			uwf_describe_title(sample->target, result),
			uwf_alloc_string(result->signature),
			uwf_alloc_string(sample->path ? sample->path
						      : uwf_case_short_id(sample->kase).text),
			uwf_cause_clone(&result->cause)};
}

/** The old build's cause if @is_old, and otherwise one that only the new build has shown. */
static struct uwf_build_change *take_change(struct uwf_build_comparison *comparison,
					    const struct sample *sample,
					    const struct uwf_result *result, bool is_old)
{
	const char *key = key_of(result->signature, &result->cause);
	struct uwf_build_change *change =
		UWF_FIND(item, comparison->changes, comparison->count,
			 is_old ? is_of(&item->before, key)
				: !item->before.signature && is_of(&item->after, key));
	if (!change)
		change = UWF_APPEND(comparison->changes, comparison->count);
	keep_first(is_old ? &change->before : &change->after, sample, result);
	return change;
}

void uwf_build_comparison_add(struct uwf_build_comparison *comparison, const struct uwf_case *kase,
			      const char *path, const char *target, const struct uwf_result *before,
			      const struct uwf_result *after)
{
	struct sample sample = {kase, path, target};
	bool fails_now = uwf_verdict_is_failure(after->verdict);
	if (uwf_verdict_is_failure(before->verdict)) {
		struct uwf_build_change *change = take_change(comparison, &sample, before, true);
		if (fails_now && uwf_failures_are_alike(before, after)) {
			keep_first(&change->after, &sample, after);
			change->failing_count++;
			return;
		}
		++*(after->verdict == UWF_VERDICT_INCOMPLETE ? &change->untested_count
							     : &change->fixed_count);
	}
	if (fails_now)
		take_change(comparison, &sample, after, false)->failing_count++;
}

/** A cause that the old build has on other cases is not new. Returns whether @change is gone. */
static bool merge_with_old(struct uwf_build_comparison *comparison, struct uwf_build_change *change)
{
	if (change->before.signature)
		return false;
	const char *key = key_of(change->after.signature, &change->after.cause);
	struct uwf_build_change *old = UWF_FIND(
		item, comparison->changes, comparison->count,
		item->before.signature && (is_of(&item->before, key) || is_of(&item->after, key)));
	if (!old)
		return false;
	old->failing_count += change->failing_count;
	if (old->after.signature)
		failure_deinit(&change->after);
	else
		old->after = change->after;
	return true;
}

static int compare_changes(const void *left, const void *right)
{
	const struct uwf_build_change *first = left, *second = right;
	const struct uwf_build_failure *one =
		first->before.signature ? &first->before : &first->after;
	const struct uwf_build_failure *other =
		second->before.signature ? &second->before : &second->after;
	int order = uwf_order(first->fate, second->fate);
	return order ? order
		     : strcmp(key_of(one->signature, &one->cause),
			      key_of(other->signature, &other->cause));
}

void uwf_build_comparison_finish(struct uwf_build_comparison *comparison)
{
	for (size_t i = comparison->count; i--;)
		if (merge_with_old(comparison, &comparison->changes[i]))
			comparison->changes[i] = comparison->changes[--comparison->count];
	UWF_EACH(change, comparison->changes, comparison->count)
		change->fate = !change->before.signature ? UWF_FATE_NEW
			       : change->failing_count	 ? UWF_FATE_REMAINS
			       : change->fixed_count	 ? UWF_FATE_FIXED
							 : UWF_FATE_UNTESTED;
	UWF_SORT(comparison->changes, comparison->count, compare_changes);
}
