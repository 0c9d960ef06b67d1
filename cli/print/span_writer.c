#include "cli/print/span_writer.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/common/console.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_SIZE = 64 << 10 };

struct uwf_span_format {
	const char *name;
	/** What goes before the first event, between two, and after the last. */
	const char *head, *separator, *tail;
	void (*put)(struct uwf_bytes *text, const struct uwf_span_event *event);
};

static bool is_plain(const struct uwf_name *name)
{
	for (const char *at = name->text; *at; at++)
		if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
			return false;
	return true;
}

static void put_text(struct uwf_bytes *text, const struct uwf_span_event *event)
{
	uwf_bytes_put_number(text, event->ns, 10, 1, '0');
	uwf_bytes_put_text(text, event->edge == UWF_SPAN_BEGIN ? "\tBEGIN\t" : "\tEND\t");
	if (is_plain(event->name))
		uwf_bytes_put(text, event->name->text, event->name->size);
	else
		uwf_text_escape(event->name->text, text);
	uwf_bytes_put_text(text, event->inferred ? " [inferred start time]\n" : "\n");
}

static void put_id(struct uwf_bytes *text, const char *key, int32_t id)
{
	uwf_bytes_put_text(text, key);
	if (id < 0)
		uwf_bytes_put_text(text, "-");
	uwf_bytes_put_number(text, (uint64_t)llabs(id), 10, 1, '0');
}

/** The members that both JSON formats have. */
static void put_identity(struct uwf_bytes *text, const struct uwf_span_event *event)
{
	uwf_bytes_put_text(text, ",\"name\":");
	if (is_plain(event->name)) {
		uwf_bytes_put_text(text, "\"");
		uwf_bytes_put(text, event->name->text, event->name->size);
		uwf_bytes_put_text(text, "\"");
	} else {
		json_t *string = uwf_json_text(event->name->text);
		UWF_AUTO(uwf_freep)
		char *quoted = json_dumps(string, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
		uwf_bytes_put_text(text, quoted);
		json_decref(string);
	}
	put_id(text, ",\"pid\":", event->pid);
	put_id(text, ",\"tid\":", event->tid);
}

static void put_json(struct uwf_bytes *text, const struct uwf_span_event *event)
{
	uwf_bytes_put_text(text, "{\"ns\":");
	uwf_bytes_put_number(text, event->ns, 10, 1, '0');
	uwf_bytes_put_text(text, event->edge == UWF_SPAN_BEGIN ? ",\"kind\":\"BEGIN\""
							       : ",\"kind\":\"END\"");
	put_identity(text, event);
	uwf_bytes_put_text(text,
			   event->inferred ? ",\"inferred\":true}\n" : ",\"inferred\":false}\n");
}

/** Only B and E: a single X event makes Perfetto reorder the events that share a time. */
static void put_chrome(struct uwf_bytes *text, const struct uwf_span_event *event)
{
	uwf_bytes_put_text(text, event->edge == UWF_SPAN_BEGIN ? "{\"ph\":\"B\",\"ts\":"
							       : "{\"ph\":\"E\",\"ts\":");
	uwf_bytes_put_number(text, event->ns / 1000, 10, 1, '0');
	uwf_bytes_put_text(text, ".");
	uwf_bytes_put_number(text, event->ns % 1000, 10, 3, '0');
	put_identity(text, event);
	uwf_bytes_put_text(text,
			   event->inferred ? ",\"args\":{\"inferred_start_time\":true}}" : "}");
}

const struct uwf_span_format *uwf_span_format_find(const char *name)
{
	static const struct uwf_span_format formats[] = {
		{"text", "", "", "", put_text},
		{"json", "", "", "", put_json},
		{"chrome", "{\"traceEvents\":[\n", ",\n", "\n],\"displayTimeUnit\":\"ns\"}\n",
		 put_chrome},
	};
	return UWF_FIND(item, formats, UWF_COUNT(formats), strcmp(item->name, name) == 0);
}

struct uwf_error *uwf_span_writer_init(struct uwf_span_writer *writer,
				       const struct uwf_span_format *format, const char *path)
{
	*writer = (struct uwf_span_writer){.format = format, .path = path, .fd = STDOUT_FILENO};
	if (!path)
		return NULL;
	// Renaming over /dev/null or a pipe would replace it.
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return uwf_error_hint(uwf_error_create("cannot write %s: not a regular file", path),
				      "Name a file, or leave out -o to write to standard output.");
	UWF_FORMAT(draft, "%.*s.tmp-%d-%.0f", (int)(uwf_path_name(path) - path), path, getpid(),
		   uwf_clock_seconds() * 1e6);
	writer->fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (writer->fd < 0)
		return uwf_error_from_errno("cannot write %s", path);
	writer->draft = UWF_TAKE(draft);
	return NULL;
}

void uwf_span_writer_deinit(struct uwf_span_writer *writer)
{
	if (writer->draft) {
		close(writer->fd);
		unlink(writer->draft);
		free(writer->draft);
	}
	uwf_bytes_deinit(&writer->text);
}

static void drain(struct uwf_span_writer *writer)
{
	if (!writer->failure && !uwf_fd_write(writer->fd, writer->text.data, writer->text.size))
		writer->failure = errno;
	writer->text.size = 0;
}

static void take_event(void *context, const struct uwf_span_event *event)
{
	struct uwf_span_writer *writer = context;
	uwf_bytes_put_text(&writer->text,
			   writer->count++ ? writer->format->separator : writer->format->head);
	writer->format->put(&writer->text, event);
	if (writer->text.size >= BUFFER_SIZE)
		drain(writer);
}

struct uwf_span_sink uwf_span_writer_sink(struct uwf_span_writer *writer)
{
	return (struct uwf_span_sink){take_event, writer};
}

struct uwf_error *uwf_span_writer_flush(struct uwf_span_writer *writer)
{
	drain(writer);
	if (!writer->failure)
		return NULL;
	errno = writer->failure;
	return uwf_error_from_errno("cannot write to %s",
				    writer->path ? writer->path : "standard output");
}

struct uwf_error *uwf_span_writer_finish(struct uwf_span_writer *writer)
{
	if (!writer->count)
		uwf_bytes_put_text(&writer->text, writer->format->head);
	uwf_bytes_put_text(&writer->text, writer->format->tail);
	UWF_TRY(uwf_span_writer_flush(writer));
	if (writer->draft &&
	    (fdatasync(writer->fd) != 0 || rename(writer->draft, writer->path) != 0))
		return uwf_error_from_errno("cannot write %s", writer->path);
	return NULL;
}
