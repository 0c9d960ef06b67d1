#include "replay/case_filter.h"

#include "replay/input_kind.h"

#include <inttypes.h>
#include <stdio.h>

bool uwf_case_filter_admits(struct uwf_case_filter *filter,
			    const struct uwf_target_info *const *targets, size_t count,
			    const struct uwf_case *kase)
{
	for (size_t i = 0; i < count; i++) {
		if (uwf_target_takes(targets[i]->flags, kase->snapshot)) {
			filter->taken_count++;
			return true;
		}
	}
	filter->left_out_count++;
	filter->flags = targets[0]->flags;
	snprintf(filter->name, sizeof(filter->name), "%s", targets[0]->name);
	return false;
}

struct uwf_error *uwf_case_filter_report(const struct uwf_case_filter *filter,
					 const struct uwf_observer *observer)
{
	if (!filter->left_out_count)
		return NULL;
	UWF_FORMAT(words, "%s reads only %s, so %" PRIu64 " case%s left out", filter->name,
		   uwf_target_input_name(filter->flags), filter->left_out_count,
		   filter->left_out_count == 1 ? " was" : "s were");
	if (filter->taken_count) {
		observer->notice("%s", words);
		return NULL;
	}
	return uwf_error_hint(
		uwf_error_create("nothing was tested: %s", words), "%s",
		uwf_target_is_decoder(filter->flags)
			? "'unwindfuzz record --step FUNC --branches' makes such a trace."
			: "Run a decoder on branch traces, such as -t branch-trace.");
}
