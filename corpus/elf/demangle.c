#include "corpus/elf/demangle.h"

#include "base/alloc.h"
#include "base/text.h"

// Otherwise the header declares its own, which differs from libc's.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"

char *uwf_symbol_readable(const char *symbol)
{
	char *plain = cplus_demangle(symbol, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
	return plain ? plain : uwf_alloc_string(symbol);
}

bool uwf_symbol_is_named(const char *symbol, const char *function)
{
	// A function's cold part is jumped to, with no return address at sp.
	if (strstr(symbol, ".cold"))
		return false;
	if (strcmp(symbol, function) == 0)
		return true;
	UWF_AUTO(uwf_freep) char *plain = uwf_symbol_readable(symbol);
	for (char *at; !strstr(function, ANONYMOUS) && (at = strstr(plain, ANONYMOUS));)
		memmove(at, at + strlen(ANONYMOUS), strlen(at) - strlen(ANONYMOUS) + 1);
	if (!uwf_text_starts(plain, function))
		return false;
	const char *rest = plain + strlen(function);
	return !*rest || (*rest == '(' && !strstr(rest, ")::"));
}
