/** Errors that say what failed, where, and what to try next. NULL means success. */
#pragma once

#include "base/alloc.h"

struct uwf_error {
	char *message;
	/** The next step, as a sentence. May be NULL. */
	char *hint;
};

#define UWF_CHECKED __attribute__((warn_unused_result))

/** Returns from the calling function if @call fails. */
#define UWF_TRY(call)                               \
	do {                                        \
		struct uwf_error *failed_ = (call); \
		if (failed_)                        \
			return failed_;             \
	} while (0)

#define UWF_ERROR_MAKER(format_index)                                                        \
	__attribute__((format(printf, format_index, (format_index) + 1), warn_unused_result, \
		       returns_nonnull))

struct uwf_error *uwf_error_create(const char *format, ...) UWF_ERROR_MAKER(1);

/** Appends errno's description, and gives the usual remedy for it as the hint. */
struct uwf_error *uwf_error_from_errno(const char *format, ...) UWF_ERROR_MAKER(1);

/** Puts context in front of the message. Takes and returns ownership of @err. */
struct uwf_error *uwf_error_wrap(struct uwf_error *err, const char *format, ...) UWF_ERROR_MAKER(2);

/** Sets the next step. Takes and returns ownership of @err. */
struct uwf_error *uwf_error_hint(struct uwf_error *err, const char *format, ...) UWF_ERROR_MAKER(2);

/** Returns the first of two results that is an error, and releases the other. */
UWF_CHECKED struct uwf_error *uwf_error_first(struct uwf_error *first, struct uwf_error *second);

void uwf_error_destroy(struct uwf_error *err);
UWF_DEFINE_AUTO(struct uwf_error, uwf_error_destroy)
