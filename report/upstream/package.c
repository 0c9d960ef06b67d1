#include "report/upstream/package.h"

#include "base/file.h"
#include "base/text.h"
#include "corpus/elf/elf.h"
#include "process/tool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/** Appends nothing if the query fails. */
static void ask_dpkg(const char *option, const char *word, struct uwf_strings *lines)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes output = {0};
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err =
		uwf_tool_run((const char *[]){"dpkg-query", "--showformat=${Package} ${Version}\\n",
					      option, "--", word, NULL},
			     &output);
	if (!err)
		uwf_strings_add_lines(lines, uwf_bytes_text(&output));
}

static bool has_build(const char *path, const char *build_id)
{
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	UWF_AUTO(uwf_freep) char *found = fd < 0 ? NULL : uwf_elf_read_build_id(fd);
	return found && *found && strcmp(found, build_id) == 0;
}

static char *describe_package(const char *name)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings lines = {0};
	ask_dpkg("--show", name, &lines);
	return lines.count ? uwf_alloc_string(lines.items[0]) : NULL;
}

char *uwf_package_of_file(const char *path, const char *build_id)
{
	// dpkg would take those characters for a pattern.
	if (!path || !build_id || *path != '/' || strpbrk(path, "*?[\\") ||
	    !has_build(path, build_id))
		return NULL;
	// Where /lib is a link to /usr/lib, dpkg knows a file by only one of its two names.
	UWF_AUTO(uwf_freep)
	char *alias = uwf_text_starts(path, "/usr/") ? uwf_alloc_string(path + strlen("/usr"))
						     : uwf_alloc_format("/usr%s", path);
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings lines = {0};
	ask_dpkg("--search", path, &lines);
	if (!lines.count && uwf_path_is_same(path, alias))
		ask_dpkg("--search", alias, &lines);
	// The owner's line is "NAME:ARCH: PATH". Those on diversions have words before the path.
	UWF_EACH(line, lines.items, lines.count) {
		char *space = strchr(*line, ' ');
		if (!space || space == *line || space[-1] != ':')
			continue;
		space[-1] = '\0';
		return describe_package(*line);
	}
	return NULL;
}

char *uwf_package_with_build(const char *name, const char *build_id)
{
	UWF_AUTO(uwf_strings_deinit) struct uwf_strings paths = {0};
	ask_dpkg("--listfiles", name, &paths);
	return UWF_FIND(path, paths.items, paths.count,
			strstr(*path, ".so") && has_build(*path, build_id))
		       ? describe_package(name)
		       : NULL;
}
