/**
 * Heap memory and scope-bound release. Sizes that come from input are capped before they get here,
 * so running out of memory is not recoverable: it ends the process with status 2.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

/** Calls @release with the variable's address when it goes out of scope. */
#define UWF_AUTO(release) __attribute__((cleanup(release)))

/** Defines `DESTROYp`, which lets UWF_AUTO release a pointer with @destroy. */
#define UWF_DEFINE_AUTO(type, destroy)                \
	static inline void destroy##p(type **pointer) \
	{                                             \
		if (*pointer)                         \
			destroy(*pointer);            \
	}

/** Yields a pointer's value and leaves NULL behind, to move it out of an UWF_AUTO variable. */
#define UWF_TAKE(pointer)                             \
	__extension__({                               \
		__typeof__(pointer) taken_ = pointer; \
		(pointer) = NULL;                     \
		taken_;                               \
	})

#define UWF_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/** Points @item at each element in turn. The inner loop runs once, and passes on a `break`. */
#define UWF_EACH(item, array, count)                                                            \
	for (size_t item##_index = 0, item##_left = 0; !item##_left && item##_index < (count);  \
	     item##_index++)                                                                    \
		for (__auto_type item = (item##_left = 1, &(array)[item##_index]); item##_left; \
		     item##_left = 0)

/** The first element for which @condition holds, or NULL. @item points at each in turn. */
#define UWF_FIND(item, array, count, condition)                                  \
	__extension__({                                                          \
		__typeof__(&*(array)) found_ = NULL;                             \
		for (size_t index_ = 0; !found_ && index_ < (count); index_++) { \
			__auto_type item = &(array)[index_];                     \
			found_ = (condition) ? item : NULL;                      \
		}                                                                \
		found_;                                                          \
	})

/** A binary search for the first @index below @count at which @is_before is false, or @count. */
#define UWF_LOWER_BOUND(index, count, is_before)                  \
	__extension__({                                           \
		size_t low_ = 0;                                  \
		for (size_t high_ = (count); low_ < high_;) {     \
			size_t index = low_ + (high_ - low_) / 2; \
			if (is_before)                            \
				low_ = index + 1;                 \
			else                                      \
				high_ = index;                    \
		}                                                 \
		low_;                                             \
	})

/** Grows a heap array by one zeroed element and yields its address. */
#define UWF_APPEND(array, count) \
	((array) = uwf_alloc_grow(array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])

/** Declares @name as a formatted string that is freed at the end of its scope. */
#define UWF_FORMAT(name, ...) UWF_AUTO(uwf_freep) char *name = uwf_alloc_format(__VA_ARGS__)

/** Runs @call with `args` as the arguments that follow the parameter @last. */
#define UWF_WITH_ARGS(last, call)     \
	do {                          \
		va_list args;         \
		va_start(args, last); \
		call;                 \
		va_end(args);         \
	} while (0)

/** Zeroed. */
void *uwf_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *uwf_alloc_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
void *uwf_alloc_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
char *uwf_alloc_string(const char *text) __attribute__((returns_nonnull));
char *uwf_alloc_format(const char *format, ...)
	__attribute__((format(printf, 1, 2), returns_nonnull));

/** Zeroed pages that cost nothing until they are written. Release them with munmap(). */
void *uwf_alloc_pages(size_t size) __attribute__((returns_nonnull));

/** For UWF_APPEND. Capacity is implied by @count, so only this function may allocate @array. */
void *uwf_alloc_grow(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

/** qsort() that accepts an empty array. */
void uwf_array_sort(void *array, size_t count, size_t size,
		    int (*compare)(const void *, const void *));
#define UWF_SORT(array, count, compare) uwf_array_sort(array, count, sizeof(*(array)), compare)

/** For UWF_AUTO on any pointer that free() releases. */
void uwf_freep(void *pointer);
