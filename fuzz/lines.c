#include "fuzz/lines.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum { FILE_MAX_SIZE = 16 << 20 };

/** Text from a web page or an editor has blanks and marks that cannot be seen. */
static char *tidy(char *line)
{
	static const char *const blanks[] = {"\t",     "\f",	 "\v",	   "\x1a",   "\u00a0",
					     "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};
	char *to = line;
	for (const char *from = line; *from;) {
		size_t length = *from == ' ';
		for (size_t i = 0; i < UWF_COUNT(blanks) && !length; i++)
			length = uwf_text_starts(from, blanks[i]) ? strlen(blanks[i]) : 0;
		if (!length)
			*to++ = *from++;
		else if (from += length, to != line)
			*to++ = ' ';
	}
	while (to != line && to[-1] == ' ')
		to--;
	*to = '\0';
	return line;
}

struct uwf_error *uwf_lines_each(const char *path, uwf_line_visitor *visit, void *context)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_TRY(uwf_file_read(path, FILE_MAX_SIZE, &file));
	char *rest = uwf_bytes_text(&file);
	if (strlen(rest) != file.size)
		return uwf_error_hint(uwf_error_create("%s is UTF-16, or is not text", path),
				      "Save it as UTF-8.");
	for (size_t number = 1; *rest; number++) {
		char *line = rest, *end = rest + strcspn(rest, "\r\n");
		rest = end + (uwf_text_starts(end, "\r\n") ? 2 : *end != '\0');
		*end = '\0';
		tidy(line);
		struct uwf_error *err = *line && *line != '#' ? visit(context, line, number) : NULL;
		if (err)
			return uwf_error_wrap(err, "%s:%zu", path, number);
	}
	return NULL;
}

struct uwf_error *uwf_lines_append(const char *path, const char *line)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_AUTO(uwf_freep) char *real_path = realpath(path, NULL);
	if (real_path)
		UWF_TRY(uwf_file_read(path, FILE_MAX_SIZE, &file));
	const char *end = strstr(uwf_bytes_text(&file), "\r\n") ? "\r\n" : "\n";
	bool is_open = file.size && file.data[file.size - 1] != '\n';
	uwf_bytes_printf(&file, "%s%s%s", is_open ? end : "", line, end);
	return uwf_file_write(real_path ? real_path : path, file.data, file.size);
}
