#include "capture/logs/paste.h"

#include "base/range.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

// About one random byte in nine is a control character, so binary files have many.
enum { BINARY_ONE_IN = 24, MARKUP_MAX_SIZE = 512 };

/** The first that fits is taken. */
static const struct {
	const char *from, *to;
} spellings[] = {
	// UTF-8: spaces of fixed width, marks of no width, an ellipsis, a minus and quotes.
	{"\xc2\xa0", " "},
	{"\xe2\x80\xaf", " "},
	{"\xe2\x80\x82", " "},
	{"\xe2\x80\x83", " "},
	{"\xe2\x80\x87", " "},
	{"\xe2\x80\x89", " "},
	{"\xe3\x80\x80", " "},
	{"\xef\xbb\xbf", ""},
	{"\xe2\x80\x8b", ""},
	{"\xc2\xad", ""},
	{"\xe2\x80\xa6", "..."},
	{"\xe2\x88\x92", "-"},
	{"\xe2\x80\x98", "'"},
	{"\xe2\x80\x99", "'"},
	// JSON. Where each line is a string of its own, a real newline follows.
	{"\\r\\n\"", " \""},
	{"\\n\"", " \""},
	{"\\n", "\n"},
	{"\\r", "\n"},
	{"\\t", " "},
	{"\\/", "/"},
	{"\\u003c", "<"},
	{"\\u003e", ">"},
	{"\\u003d", "="},
	{"\\u0027", "'"},
	{"\\u00a0", " "},
	// syslog
	{"#012", "\n"},
	{"#011", " "},
	// HTML and Markdown
	{"&nbsp;", " "},
	{"&#160;", " "},
	{"&lt;", "<"},
	{"&gt;", ">"},
	{"&amp;", "&"},
	{"&quot;", "\""},
	{"&#39;", "'"},
	{"&#x27;", "'"},
	{"`", " "},
	{"'''", " "},
};

static const char *const escapes[] = {"\033[", "\\u001b[", "\\033[", "\\x1b[", "#033[", "^[["};
static const char *const inline_tags[] = {"span", "a", "b", "i", "em", "strong", "font", "code"};
static const char *const line_tags[] = {"br", "p", "div", "pre", "tr", "td", "li"};

static bool starts(struct uwf_reader text, const char *prefix)
{
	return text.size && text.data[0] == (uint8_t)prefix[0] && text.size >= strlen(prefix) &&
	       memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static bool is_utf16(struct uwf_reader text)
{
	return starts(text, "\xff\xfe") || starts(text, "\xfe\xff");
}

bool uwf_paste_is_text(struct uwf_reader head)
{
	size_t odd_count = 0;
	for (size_t i = 0; i < head.size; i++)
		odd_count +=
			iscntrl(head.data[i]) && !isspace(head.data[i]) && head.data[i] != '\033';
	return is_utf16(head) || odd_count * BINARY_ONE_IN < head.size;
}

/** Keeps what comes before a unit that is cut or not valid. */
static struct uwf_reader from_utf16(struct uwf_reader text, struct uwf_bytes *utf8)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	if (converter == (iconv_t)-1)
		return text;
	size_t room = 2 * text.size;
	char *from = (char *)text.data, *to = (char *)uwf_bytes_extend(utf8, room);
	iconv(converter, &from, &text.size, &to, &room);
	iconv_close(converter);
	return uwf_reader_over(utf8->data, utf8->size - room);
}

/** The size of the ANSI control sequence that starts @text, or 0. */
static size_t escape_size(struct uwf_reader text)
{
	for (size_t i = 0; i < UWF_COUNT(escapes); i++) {
		if (!starts(text, escapes[i]))
			continue;
		size_t size = strlen(escapes[i]);
		while (size < text.size && text.data[size] >= '0' && text.data[size] <= '?')
			size++;
		return size < text.size && isalpha(text.data[size]) ? size + 1 : size;
	}
	return 0;
}

/** The size of the tag that starts @text, if it has one of these names, or 0. */
static size_t tag_size(struct uwf_reader text, const char *const *names, size_t count)
{
	if (!starts(text, "<"))
		return 0;
	const uint8_t *start = text.data,
		      *end = memchr(start, '>', uwf_min(text.size, MARKUP_MAX_SIZE));
	uwf_reader_take(&text, starts(text, "</") ? 2 : 1);
	for (size_t i = 0; end && i < count; i++) {
		// The name holds no '>', so a byte follows it.
		uint8_t next = starts(text, names[i]) ? text.data[strlen(names[i])] : 0;
		if (next == ' ' || next == '/' || next == '>')
			return (size_t)(end + 1 - start);
	}
	return 0;
}

/** Consumes markup or another spelling, and returns what it stands for. NULL if there is none. */
static const char *take_markup(struct uwf_reader *text)
{
	const char *plain = "";
	size_t size = escape_size(*text);
	if (!size)
		size = tag_size(*text, inline_tags, UWF_COUNT(inline_tags));
	if (!size) {
		size = tag_size(*text, line_tags, UWF_COUNT(line_tags));
		plain = "\n";
	}
	for (size_t i = 0; !size && i < UWF_COUNT(spellings); i++) {
		if (starts(*text, spellings[i].from)) {
			size = strlen(spellings[i].from);
			plain = spellings[i].to;
		}
	}
	uwf_reader_take(text, size);
	return size ? plain : NULL;
}

static void put(struct uwf_bytes *out, uint8_t byte)
{
	uint8_t last = out->size ? out->data[out->size - 1] : '\n';
	if (byte == '\n' || byte == '\r') {
		out->size -= last == ' ';
		if (last != '\n')
			uwf_bytes_put_u8(out, '\n');
	} else if (byte <= ' ' || (byte == 0xa0 && last < 0x80)) {
		// With no UTF-8 byte before it, 0xa0 is Latin-1's non-breaking space.
		if (last != ' ' && last != '\n')
			uwf_bytes_put_u8(out, ' ');
	} else if (byte != '>' || last != '\n') {
		uwf_bytes_put_u8(out, byte);
	}
}

void uwf_paste_clean(struct uwf_reader raw, struct uwf_bytes *out)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes utf8 = {0};
	if (is_utf16(raw))
		raw = from_utf16(raw, &utf8);
	while (raw.size) {
		bool is_plain = isalnum(raw.data[0]) || raw.data[0] == ' ';
		const char *plain = is_plain ? NULL : take_markup(&raw);
		if (!plain)
			put(out, uwf_reader_u8(&raw));
		while (plain && *plain)
			put(out, (uint8_t)*plain++);
	}
}
