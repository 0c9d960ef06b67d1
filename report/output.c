#include "report/output.h"

#include "base/text.h"
#include "report/formats.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
	const char *name, *endings[2];
	void (*put)(struct uwf_bytes *out, const struct uwf_report *report);
} formats[UWF_REPORT_FORMAT_COUNT] = {
	[UWF_REPORT_HTML] = {"html", {".html", ".htm"}, uwf_report_put_html},
	[UWF_REPORT_JUNIT] = {"junit", {".xml", ".junit"}, uwf_report_put_junit},
	[UWF_REPORT_SARIF] = {"sarif", {".sarif", ".json"}, uwf_report_put_sarif},
	[UWF_REPORT_MARKDOWN] = {"markdown", {".md", ".markdown"}, uwf_report_put_markdown},
};

const char *uwf_report_format_name(enum uwf_report_format format)
{
	return formats[format].name;
}

enum uwf_report_format uwf_report_format_of(const char *path)
{
	const char *ending = strrchr(path, '.');
	for (enum uwf_report_format format = 0; ending && format < UWF_REPORT_FORMAT_COUNT;
	     format++)
		for (size_t i = 0; i < UWF_COUNT(formats[format].endings); i++)
			if (strcasecmp(ending, formats[format].endings[i]) == 0)
				return format;
	return UWF_REPORT_HTML;
}

bool uwf_report_is_wanted(const struct uwf_report_options *options)
{
	for (enum uwf_report_format format = 0; format < UWF_REPORT_FORMAT_COUNT; format++)
		if (options->paths[format])
			return true;
	return false;
}

static bool is_standard_output(const char *path)
{
	return strcmp(path, "-") == 0;
}

static bool is_input(const char *path, const struct uwf_strings *inputs)
{
	return UWF_FIND(item, inputs->items, inputs->count, uwf_path_is_same(path, *item));
}

static struct uwf_error *refuse(const char *path, const char *cause)
{
	return uwf_error_hint(uwf_error_create("cannot write a report to '%s': %s", path, cause),
			      "Name another file, or - for standard output.");
}

/** Gives the path in a form that is the same however it was spelt. */
static struct uwf_error *prepare_path(const char *path, const struct uwf_strings *inputs,
				      char **full_out)
{
	const char *name = uwf_path_name(path);
	struct stat status;
	if (!*name || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) ||
	    uwf_text_starts(path, "/dev/std") || uwf_text_starts(path, "/dev/fd/"))
		return refuse(path, "it is not a regular file");
	if (uwf_text_ends(name, ".uwf") || is_input(path, inputs))
		return refuse(path, "that is the name of a case");
	UWF_FORMAT(folder, "%.*s.", (int)(name - path), path);
	UWF_TRY(uwf_folder_create(folder));
	UWF_AUTO(uwf_freep) char *real = realpath(folder, NULL);
	if (!real || access(real, W_OK | X_OK) != 0)
		return uwf_error_from_errno("cannot write %s", path);
	*full_out = uwf_alloc_format("%s/%s", real, name);
	return NULL;
}

struct uwf_error *uwf_report_prepare(struct uwf_report *report,
				     const struct uwf_report_options *options,
				     const struct uwf_strings *inputs)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings taken = {0};
	for (enum uwf_report_format format = 0; format < UWF_REPORT_FORMAT_COUNT; format++) {
		const char *path = options->paths[format];
		if (!path)
			continue;
		char **full = UWF_APPEND(taken.items, taken.count);
		if (!is_standard_output(path))
			UWF_TRY(prepare_path(path, inputs, full));

		else
			*full = uwf_alloc_string(path);
		for (size_t i = 0; i + 1 < taken.count; i++)
			if (strcmp(taken.items[i], *full) == 0)
				return uwf_error_hint(
					uwf_error_create("two reports would go to %s", path),
					"Give each format a file of its own.");
	}
	report->has_page = options->paths[UWF_REPORT_HTML];
	return NULL;
}

void uwf_report_write(struct uwf_report *report, const struct uwf_report_options *options,
		      const struct uwf_observer *observer, struct uwf_bytes *standard_output)
{
	uwf_report_sort(report);
	for (enum uwf_report_format format = 0; format < UWF_REPORT_FORMAT_COUNT; format++) {
		const char *path = options->paths[format];
		if (!path)
			continue;
		UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
		formats[format].put(is_standard_output(path) ? standard_output : &file, report);
		observer->problem(is_standard_output(path)
					  ? NULL
					  : uwf_file_write(path, file.data, file.size));
	}
}
