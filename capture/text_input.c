#include "capture/text_input.h"

#include "base/file.h"
#include "capture/paste.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PIECE_SIZE = 64 << 10, HELD_MAX_SIZE = 16 << 20, POLL_MS = 200 };

struct uwf_text_input {
	const struct uwf_observer *observer;
	const char *name;
	int fd;
	bool at_end, has_begun, is_utf16, may_be_pasted;
	iconv_t converter;
	size_t raw_size;
	/** The lines that were last returned, and then the start of a line whose end has not come.
	 */
	struct uwf_bytes held, repaired;
	size_t returned_size;
	char raw[PIECE_SIZE], converted[2 * PIECE_SIZE];
};

static struct uwf_text_input *create(int fd, const char *name, const struct uwf_observer *observer)
{
	struct uwf_text_input *input = uwf_alloc(1, sizeof(*input));
	input->observer = observer;
	input->name = name;
	input->fd = fd;
	return input;
}

struct uwf_error *uwf_text_input_create(const char *path, const struct uwf_observer *observer,
					struct uwf_text_input **input_out)
{
	bool is_standard = strcmp(path, "-") == 0;
	const char *name = is_standard ? "standard input" : path;
	int fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return uwf_error_from_errno("cannot open %s", name);
	*input_out = create(fd, name, observer);
	(*input_out)->may_be_pasted = true;
	return NULL;
}

struct uwf_error *uwf_text_input_create_over(const struct uwf_bytes *text, const char *name,
					     const struct uwf_observer *observer,
					     struct uwf_text_input **input_out)
{
	int fd = memfd_create("uwf-text", MFD_CLOEXEC);
	if (fd < 0 || !uwf_fd_write_at(fd, text->data, text->size, 0)) {
		struct uwf_error *err = uwf_error_from_errno("cannot hold the text of %s", name);
		uwf_fd_close(&fd);
		return err;
	}
	*input_out = create(fd, name, observer);
	return NULL;
}

void uwf_text_input_destroy(struct uwf_text_input *input)
{
	if (!input)
		return;
	if (input->is_utf16)
		iconv_close(input->converter);
	uwf_fd_close(&input->fd);
	uwf_bytes_deinit(&input->held);
	uwf_bytes_deinit(&input->repaired);
	free(input);
}

const char *uwf_text_input_name(const struct uwf_text_input *input)
{
	return input->name;
}

bool uwf_text_input_is(const struct uwf_text_input *input, const char *path)
{
	UWF_FORMAT(own, "/proc/self/fd/%d", input->fd);
	return uwf_path_is_same(own, path);
}

/** Reads at least one more byte, or sets `at_end`. */
static struct uwf_error *fill(struct uwf_text_input *input)
{
	// A read() would be restarted after Ctrl-C, and wait on.
	while (!input->observer->interrupted()) {
		if (poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, POLL_MS) <= 0)
			continue;
		ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, input->raw + input->raw_size,
						      PIECE_SIZE - input->raw_size));
		if (got < 0)
			return uwf_error_from_errno("cannot read %s", input->name);
		input->raw_size += (size_t)got;
		input->at_end = got == 0;
		return NULL;
	}
	input->at_end = true;
	return NULL;
}

static struct uwf_error *begin(struct uwf_text_input *input)
{
	while (input->raw_size < 2 && !input->at_end)
		UWF_TRY(fill(input));
	input->has_begun = true;
	if (memcmp(input->raw, "\xff\xfe", 2) != 0 && memcmp(input->raw, "\xfe\xff", 2) != 0)
		return NULL;
	input->converter = iconv_open("UTF-8", "UTF-16");
	input->is_utf16 = input->converter != (iconv_t)-1;
	return input->is_utf16 ? NULL
			       : uwf_error_from_errno("cannot read UTF-16 in %s", input->name);
}

/** Leaves in `raw` the start of a character whose rest has not come. */
static struct uwf_error *convert(struct uwf_text_input *input, size_t *size_out)
{
	char *from = input->raw, *to = input->converted;
	size_t room = sizeof(input->converted);
	if (iconv(input->converter, &from, &input->raw_size, &to, &room) == (size_t)-1 &&
	    errno == EILSEQ)
		return uwf_error_hint(uwf_error_create("%s is not valid UTF-16", input->name),
				      "Save it as UTF-8.");
	memmove(input->raw, from, input->raw_size);
	*size_out = (size_t)(to - input->converted);
	return NULL;
}

static struct uwf_error *read_piece(struct uwf_text_input *input, const char **text_out,
				    size_t *size_out)
{
	size_t size = 0;
	while (!size && !input->at_end) {
		UWF_TRY(input->has_begun ? fill(input) : begin(input));
		if (input->is_utf16) {
			UWF_TRY(convert(input, &size));
		} else {
			size = input->raw_size;
			input->raw_size = 0;
		}
	}
	*text_out = input->is_utf16 ? input->converted : input->raw;
	*size_out = size;
	return NULL;
}

/** Adds to `held` until it has a whole line, and sets `returned_size` to the end of the last. */
static struct uwf_error *read_lines(struct uwf_text_input *input)
{
	struct uwf_bytes *held = &input->held;
	held->size -= input->returned_size;
	if (held->size)
		memmove(held->data, held->data + input->returned_size, held->size);
	for (input->returned_size = 0; !input->returned_size;) {
		const char *piece;
		size_t size;
		UWF_TRY(read_piece(input, &piece, &size));
		uwf_bytes_put(held, piece, size);
		if (!size || held->size > HELD_MAX_SIZE) {
			input->returned_size = held->size;
			break;
		}
		size_t whole_size = size;
		while (whole_size && piece[whole_size - 1] != '\n' && piece[whole_size - 1] != '\r')
			whole_size--;
		input->returned_size = whole_size ? held->size - size + whole_size : 0;
	}
	return NULL;
}

struct uwf_error *uwf_text_input_read(struct uwf_text_input *input, const char **text_out,
				      size_t *size_out)
{
	if (!input->may_be_pasted)
		return read_piece(input, text_out, size_out);
	struct uwf_reader lines;
	do {
		UWF_TRY(read_lines(input));
		lines = uwf_reader_over(input->held.data, input->returned_size);
		if (uwf_paste_may_be_damaged(lines)) {
			input->repaired.size = 0;
			uwf_paste_repair_lines(lines, &input->repaired);
			lines = uwf_reader_over(input->repaired.data, input->repaired.size);
		}
	} while (!lines.size && input->returned_size);
	*text_out = (const char *)lines.data;
	*size_out = lines.size;
	return NULL;
}
