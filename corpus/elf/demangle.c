#include "corpus/elf/demangle.h"

#include "base/alloc.h"
#include "base/text.h"

#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"
enum { RUST_HASH_LENGTH = 16 };

char *cxx_demangle(const char *name, char *buf, size_t *size,
		   int *status) __asm__("__cxa_demangle");

char *uwf_demangle(const char *symbol)
{
	return uwf_text_starts(symbol, "_Z") ? cxx_demangle(symbol, NULL, NULL, NULL) : NULL;
}

bool uwf_symbol_is_named(const char *symbol, const char *function)
{
	// A function's cold part is jumped to, with no return address at sp.
	if (strstr(symbol, ".cold"))
		return false;
	if (strcmp(symbol, function) == 0)
		return true;
	UWF_AUTO(uwf_freep) char *plain = uwf_demangle(symbol);
	if (!plain)
		return false;
	for (char *at; !strstr(function, ANONYMOUS) && (at = strstr(plain, ANONYMOUS));)
		memmove(at, at + strlen(ANONYMOUS), strlen(at) - strlen(ANONYMOUS) + 1);
	if (!uwf_text_starts(plain, function))
		return false;
	const char *rest = plain + strlen(function);
	if (uwf_text_starts(rest, "::h"))
		return strspn(rest + strlen("::h"), "0123456789abcdef") == RUST_HASH_LENGTH;
	return !*rest || (*rest == '(' && !strstr(rest, ")::"));
}
