#include "capture/paste.h"

#include "base/alloc.h"
#include "base/range.h"

#include <ctype.h>
#include <iconv.h>
#include <string.h>

// About one random byte in nine is a control character, so binary files have many.
enum { BINARY_ONE_IN = 24, MARKUP_MAX_SIZE = 512 };

struct spelling {
	const char *from, *to;
};

/** In UTF-8: spaces of fixed width, marks of no width, an ellipsis, a minus and quotes. */
static const struct spelling characters[] = {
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
	// syslog
	{"#012", "\n"},
	{"#011", " "},
};

/** The first that fits is taken. Where each line is a string of its own, a real newline follows. */
static const struct spelling json_escapes[] = {
	{"\\r\\n\"", " \""}, {"\\n\"", " \""}, {"\\n", "\n"},	 {"\\r", "\n"},	   {"\\t", " "},
	{"\\/", "/"},	     {"\\u003c", "<"}, {"\\u003e", ">"}, {"\\u003d", "="}, {"\\u0027", "'"},
	{"\\u00a0", " "},    {"\\\\", "\\"},   {"\\\"", "\""},	 {"\\u0026", "&"},
};

static const struct spelling entities[] = {
	{"&nbsp;", " "}, {"&#160;", " "},  {"&lt;", "<"},  {"&gt;", ">"},
	{"&amp;", "&"},	 {"&quot;", "\""}, {"&#39;", "'"}, {"&#x27;", "'"},
};

static const struct spelling fences[] = {{"`", " "}, {"'''", " "}};

/** Kinds of markup that a function's name may look like, and so are not always undone. */
enum markup { MARKUP_JSON = 1, MARKUP_HTML = 2, MARKUP_FENCES = 4, MARKUP_CURSOR = 8 };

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

static const char *take_spelling(struct uwf_reader *text, const struct spelling *spellings,
				 size_t count)
{
	const struct spelling *found = UWF_FIND(item, spellings, count, starts(*text, item->from));
	if (!found)
		return NULL;
	uwf_reader_take(text, strlen(found->from));
	return found->to;
}

static const char *take_html(struct uwf_reader *text)
{
	size_t inline_size = tag_size(*text, inline_tags, UWF_COUNT(inline_tags));
	size_t size = inline_size ? inline_size : tag_size(*text, line_tags, UWF_COUNT(line_tags));
	if (!size)
		return take_spelling(text, entities, UWF_COUNT(entities));
	uwf_reader_take(text, size);
	return inline_size ? "" : "\n";
}

/** Consumes markup or another spelling, and returns what it stands for. NULL if there is none. */
static const char *take_markup(struct uwf_reader *text, unsigned markup)
{
	if (isalnum(text->data[0]) || text->data[0] == ' ')
		return NULL;
	size_t size = escape_size(*text);
	// Programs that colour their output write only these two.
	if (size && !(markup & MARKUP_CURSOR) && !strchr("mK", text->data[size - 1]))
		return NULL;
	uwf_reader_take(text, size);
	const char *plain = size ? "" : take_spelling(text, characters, UWF_COUNT(characters));
	if (!plain && markup & MARKUP_JSON)
		plain = take_spelling(text, json_escapes, UWF_COUNT(json_escapes));
	if (!plain && markup & MARKUP_HTML)
		plain = take_html(text);
	if (!plain && markup & MARKUP_FENCES)
		plain = take_spelling(text, fences, UWF_COUNT(fences));
	return plain;
}

static void undo_markup(struct uwf_reader text, unsigned markup, struct uwf_bytes *out,
			void (*put)(struct uwf_bytes *out, uint8_t byte))
{
	while (text.size) {
		const char *plain = take_markup(&text, markup);
		if (!plain)
			put(out, uwf_reader_u8(&text));
		while (plain && *plain)
			put(out, (uint8_t)*plain++);
	}
}

static uint8_t last_of(const struct uwf_bytes *out)
{
	return out->size ? out->data[out->size - 1] : '\n';
}

/** With no UTF-8 byte before it, 0xa0 is Latin-1's non-breaking space. */
static bool is_latin_space(const struct uwf_bytes *out, uint8_t byte)
{
	return byte == 0xa0 && last_of(out) < 0x80;
}

static void put_collapsed(struct uwf_bytes *out, uint8_t byte)
{
	uint8_t last = last_of(out);
	if (byte == '\n' || byte == '\r') {
		out->size -= last == ' ';
		if (last != '\n')
			uwf_bytes_put_u8(out, '\n');
	} else if (byte <= ' ' || is_latin_space(out, byte)) {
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
	undo_markup(raw, MARKUP_JSON | MARKUP_HTML | MARKUP_FENCES | MARKUP_CURSOR, out,
		    put_collapsed);
}

/** Where @sign first stands in @text, or NULL. memchr() is much faster here than memmem(). */
static const uint8_t *find(struct uwf_reader text, const char *sign)
{
	for (const uint8_t *at; text.size && (at = memchr(text.data, sign[0], text.size));) {
		uwf_reader_take(&text, (size_t)(at - text.data));
		if (starts(text, sign))
			return at;
		uwf_reader_take(&text, 1);
	}
	return NULL;
}

static bool is_html(struct uwf_reader text)
{
	if (find(text, "</") || find(text, "<br") || find(text, "<pre>"))
		return true;
	return find(text, ";") &&
	       UWF_FIND(entity, entities, UWF_COUNT(entities), find(text, entity->from));
}

static bool is_quoted(struct uwf_reader text)
{
	for (const uint8_t *start = text.data, *at; (at = find(text, ">"));) {
		if (at == start || at[-1] == '\n' || at[-1] == '\r')
			return true;
		uwf_reader_take(&text, (size_t)(at + 1 - text.data));
	}
	return false;
}

bool uwf_paste_may_be_damaged(struct uwf_reader text)
{
	static const char *const signs[] = {"\033", "\xa0", "\xc2", "\xe2", "\xe3", "\xef",
					    "\\",   "\"",   "`",    "'''",  "#0",   "^["};
	return UWF_FIND(sign, signs, UWF_COUNT(signs), find(text, *sign)) || is_html(text) ||
	       is_quoted(text);
}

/** If @line is a piece of JSON, narrows it to its longest string. */
static bool take_json_string(struct uwf_reader *line)
{
	struct uwf_reader rest = *line, longest = {0};
	while (starts(rest, " ") || starts(rest, "{"))
		uwf_reader_take(&rest, 1);
	for (const uint8_t *start = starts(rest, "\"") ? rest.data : NULL; start;
	     start = find(rest, "\"")) {
		uwf_reader_take(&rest, (size_t)(++start - rest.data));
		while (rest.size && !starts(rest, "\""))
			uwf_reader_take(&rest, rest.size > 1 && starts(rest, "\\") ? 2 : 1);
		if (!rest.size)
			return false;
		if ((size_t)(rest.data - start) >= longest.size)
			longest = uwf_reader_over(start, (size_t)(rest.data - start));
		uwf_reader_take(&rest, 1);
	}
	if (longest.data)
		*line = longest;
	return longest.data;
}

static void put_in_place(struct uwf_bytes *out, uint8_t byte)
{
	uwf_bytes_put_u8(out, is_latin_space(out, byte) ? ' ' : byte);
}

/** Takes off a fence at either end, and the marks that quote a mail. */
static struct uwf_reader unwrap(struct uwf_reader line)
{
	for (bool is_quote;
	     (is_quote = starts(line, ">")) || starts(line, "`") || starts(line, "'");)
		uwf_reader_take(&line, is_quote && starts(line, "> ") ? 2 : 1);
	while (line.size && line.data[line.size - 1] == '`')
		line.size--;
	if (line.size >= 3 && memcmp(line.data + line.size - 3, "'''", 3) == 0)
		line.size -= 3;
	return line;
}

static void repair_line(struct uwf_reader line, struct uwf_bytes *out)
{
	unsigned markup = take_json_string(&line) ? MARKUP_JSON : 0;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes plain = {0};
	undo_markup(line, markup | (is_html(line) ? MARKUP_HTML : 0), &plain, put_in_place);
	// A blank line means something, so a <br> must not double the line's own end.
	struct uwf_reader text = uwf_reader_over(plain.data, plain.size);
	while (starts(text, "\n"))
		uwf_reader_take(&text, 1);
	while (text.size && text.data[text.size - 1] == '\n')
		text.size--;
	text = unwrap(text);
	uwf_bytes_put(out, text.data, text.size);
}

void uwf_paste_repair_lines(struct uwf_reader text, struct uwf_bytes *out)
{
	while (text.size) {
		size_t size = 0;
		while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r')
			size++;
		struct uwf_reader line = uwf_reader_split(&text, size);
		if (uwf_paste_may_be_damaged(line))
			repair_line(line, out);
		else
			uwf_bytes_put(out, line.data, line.size);
		if (text.size)
			uwf_bytes_put_u8(out, uwf_reader_u8(&text));
	}
}
