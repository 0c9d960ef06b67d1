#include "base/error.h"

#include "base/bytes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct uwf_error *uwf_error_create(const char *format, ...)
{
	struct uwf_bytes text = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&text, format, args));
	struct uwf_error *err = uwf_alloc(1, sizeof(*err));
	err->message = (char *)text.data;
	return err;
}

static const char *remedy(int number)
{
	switch (number) {
	case ENOENT:
	case ENOTDIR:
	case EISDIR:
		return "Check the path.";
	case EACCES:
	case EPERM:
	case EROFS:
		return "Check the permissions, or choose another path.";
	case ENOSPC:
	case EDQUOT:
	case EFBIG:
		return "Free some space and run the command again. What was saved is intact.";
	default:
		return NULL;
	}
}

struct uwf_error *uwf_error_from_errno(const char *format, ...)
{
	int number = errno;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes text = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&text, format, args));
	struct uwf_error *err = uwf_error_create("%s: %s", uwf_bytes_text(&text), strerror(number));
	return remedy(number) ? uwf_error_hint(err, "%s", remedy(number)) : err;
}

struct uwf_error *uwf_error_wrap(struct uwf_error *err, const char *format, ...)
{
	struct uwf_bytes text = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&text, format, args));
	uwf_bytes_printf(&text, ": %s", err->message);
	free(err->message);
	err->message = (char *)text.data;
	return err;
}

struct uwf_error *uwf_error_hint(struct uwf_error *err, const char *format, ...)
{
	struct uwf_bytes text = {0};
	UWF_WITH_ARGS(format, uwf_bytes_vprintf(&text, format, args));
	free(err->hint);
	err->hint = (char *)text.data;
	return err;
}

struct uwf_error *uwf_error_first(struct uwf_error *first, struct uwf_error *second)
{
	if (!first)
		return second;
	uwf_error_destroy(second);
	return first;
}

void uwf_error_destroy(struct uwf_error *err)
{
	if (!err)
		return;
	free(err->message);
	free(err->hint);
	free(err);
}
