#include "process/tool.h"

#include "base/range.h"
#include "process/child.h"

enum { POLL_MS = 1000, QUOTE_MAX_SIZE = 1000 };

struct uwf_error *uwf_tool_run(const char *const *argv, struct uwf_bytes *output)
{
	UWF_AUTO(uwf_child_deinit) struct uwf_child tool = UWF_CHILD_INIT;
	struct uwf_error *err = uwf_child_start(&tool, argv, NULL, 0);
	if (err)
		return uwf_error_hint(err, "Install it, or add its folder to PATH.");
	// Collect any last output of the tool's children.
	while (tool.output_fd >= 0)
		uwf_child_poll(&tool, -1, POLL_MS);
	while (!uwf_child_wait(&tool, POLL_MS))
		continue;
	if (output)
		uwf_bytes_put(output, tool.output.data, tool.output.size);
	if (!tool.status)
		return NULL;
	for (size_t i = 0; i < tool.output.size; i++)
		if (tool.output.data[i] == '\n')
			tool.output.data[i] = ' ';
	UWF_AUTO(uwf_freep) char *end = uwf_status_describe(tool.status);
	size_t skipped = tool.output.size - uwf_min(tool.output.size, QUOTE_MAX_SIZE);
	return uwf_error_hint(
		uwf_error_create("%s %s: %s", argv[0], end, uwf_bytes_text(&tool.output) + skipped),
		"Mend what it names, and try again.");
}
