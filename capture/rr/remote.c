#include "capture/rr/remote.h"

#include <stdlib.h>
#include <string.h>

void uwf_remote_frame(const char *payload, struct uwf_bytes *out)
{
	unsigned sum = 0;
	for (const char *next = payload; *next; next++)
		sum += (unsigned char)*next;
	uwf_bytes_printf(out, "$%s#%02x", payload, sum & 0xff);
}

bool uwf_remote_unframe(struct uwf_bytes *received, struct uwf_bytes *payload)
{
	uint8_t *start = received->size ? memchr(received->data, '$', received->size) : NULL;
	if (!start)
		return false;
	uint8_t *limit = received->data + received->size;
	uint8_t *end = memchr(start, '#', (size_t)(limit - start));
	if (!end || limit - end < 3)
		return false;
	payload->size = 0;
	uint8_t *out = uwf_bytes_extend(payload, (size_t)(end - start));
	for (const uint8_t *next = start + 1; next < end; next++)
		*out++ = *next == '}' && next + 1 < end ? *++next ^ 0x20 : *next;
	payload->size = (size_t)(out - payload->data);
	received->size = (size_t)(limit - end - 3);
	memmove(received->data, end + 3, received->size);
	return true;
}

uint32_t uwf_remote_parse_thread(const char *reply)
{
	const char *thread = strstr(reply, "thread:");
	if (reply[0] != 'T' || !thread)
		return 0;
	const char *id = thread + strlen("thread:");
	if (*id == 'p' && strchr(id, '.'))
		id = strchr(id, '.') + 1;
	return (uint32_t)strtoul(id, NULL, 16);
}

struct uwf_remote_stop uwf_remote_parse_stop(const char *reply)
{
	// rr says signal 0 at an exec, for ever, and SIGKILL just before the process is gone.
	uint32_t tid = uwf_remote_parse_thread(reply);
	if (!tid || strncmp(reply, "T00", 3) == 0 || strncmp(reply, "T09", 3) == 0)
		return (struct uwf_remote_stop){.ended = true};
	return (struct uwf_remote_stop){.tid = tid};
}
