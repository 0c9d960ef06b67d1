#include "corpus/minidump/utf16.h"

#include "base/range.h"

#include <iconv.h>
#include <limits.h>

/** Each @unit_size bytes of @in that cannot be converted become @mark. */
static void convert(const char *to, const char *from, struct uwf_reader in, size_t unit_size,
		    struct uwf_reader mark, struct uwf_bytes *out)
{
	iconv_t converter = iconv_open(to, from);
	if ((intptr_t)converter == -1)
		return;
	while (in.size >= unit_size) {
		size_t room = 2 * in.size;
		char *end = (char *)uwf_bytes_extend(out, room);
		iconv(converter, (char **)&in.data, &in.size, &end, &room);
		out->size -= room;
		if (uwf_reader_take(&in, unit_size))
			uwf_bytes_put(out, mark.data, mark.size);
	}
	iconv_close(converter);
}

char *uwf_minidump_string_read(struct uwf_reader file, uint64_t off)
{
	uint64_t size = uwf_min(uwf_reader_peek(file, off, 4), 2 * (uint64_t)PATH_MAX);
	struct uwf_bytes text = {0};
	convert("UTF-8", "UTF-16LE", uwf_reader_slice(file, off + 4, size), 2,
		uwf_reader_over("?", 1), &text);
	return uwf_bytes_text(&text);
}

void uwf_minidump_string_put(const char *text, struct uwf_bytes *out)
{
	size_t off = out->size;
	uwf_bytes_put_u32(out, 0);
	convert("UTF-16LE", "UTF-8", uwf_reader_over(text, strlen(text)), 1,
		uwf_reader_over("?", 2), out);
	uwf_le_store(out->data + off, out->size - off - 4, 4);
	uwf_bytes_put(out, "\0", 2);
}
