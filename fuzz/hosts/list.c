#include "fuzz/hosts/list.h"

#include "base/text.h"
#include "fuzz/lines.h"

#include <stdlib.h>
#include <string.h>

#define FORM "A line is one host, as in 'me@build1', '8/build2' or 'ssh -p 2222 build3'."
#define SSH_OPTIONS \
	"-o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=10 -o ServerAliveCountMax=3"

void uwf_host_list_deinit(struct uwf_host_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].name);
		free(list->items[i].login);
	}
	free(list->items);
}

static bool is_ssh(const char *command)
{
	UWF_FORMAT(program, "%.*s", (int)strcspn(command, " "), command);
	return strcmp(uwf_path_name(program), "ssh") == 0;
}

/** ssh takes the first value of an option, so the user's own go first. */
static char *login_of(const char *name, const char *address)
{
	if (strcmp(name, ":") == 0)
		return uwf_alloc_string(name);
	const char *preferred = getenv("PARALLEL_SSH");
	UWF_AUTO(uwf_freep)
	char *command = address != name
				? uwf_alloc_format("%.*s", (int)(address - name - 1), name)
				: uwf_alloc_string(preferred && *preferred ? preferred : "ssh");
	struct uwf_bytes login = {0};
	// To GNU parallel, a single comma separates hosts.
	for (const char *at = command; *at; at++)
		uwf_bytes_printf(&login, "%c%s", *at, *at == ',' ? "," : "");
	uwf_bytes_printf(&login, " %s%s", is_ssh(command) ? SSH_OPTIONS " " : "", address);
	return uwf_bytes_text(&login);
}

static bool is_address(const char *word)
{
	static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				      "0123456789@.:_-%[]+";
	return *word && !strchr("-.@", *word) && !word[strspn(word, allowed)];
}

/** Passes over a group, which means nothing here, and reads the cores. */
static struct uwf_error *take_prefix(char **line, uint64_t *core_count)
{
	if (**line == '@' && strchr(*line, '/'))
		*line = strchr(*line, '/') + 1;
	size_t length = strspn(*line, "0123456789");
	if (!length || (*line)[length] != '/')
		return NULL;
	*core_count = strtoull(*line, NULL, 10);
	*line += length + 1 + strspn(*line + length + 1, " ");
	if (*core_count && *core_count <= UWF_JOBS_MAX)
		return NULL;
	return uwf_error_hint(uwf_error_create("the cores must be from 1 to %d", UWF_JOBS_MAX),
			      FORM);
}

static struct uwf_error *parse_line(void *context, char *line, size_t number)
{
	(void)number;
	struct uwf_host_list *list = context;
	char *end = strstr(line, " #");
	for (; end && end != line && *end == ' '; end--)
		*end = '\0';
	uint64_t core_count = 0;
	UWF_TRY(take_prefix(&line, &core_count));
	const char *address = strrchr(line, ' ') ? strrchr(line, ' ') + 1 : line;
	// Two hosts on a line would make the first a command.
	UWF_FORMAT(first, "%.*s", (int)strcspn(line, " "), line);
	if (!is_address(address) || *line == '-' || (address != line && strpbrk(first, "@,")))
		return uwf_error_hint(uwf_error_create("'%.200s' is not a host", line), FORM);
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i].name, line) == 0)
			return uwf_error_hint(uwf_error_create("%s is listed twice", line),
					      "List it once. It gets work for all its cores.");
	*UWF_APPEND(list->items, list->count) =
		(struct uwf_host){uwf_alloc_string(line), login_of(line, address), core_count};
	return NULL;
}

struct uwf_error *uwf_host_list_load(const char *path, struct uwf_host_list *list)
{
	UWF_TRY(uwf_lines_each(path, parse_line, list));
	return list->count ? NULL
			   : uwf_error_hint(uwf_error_create("%s lists no host", path), FORM);
}
