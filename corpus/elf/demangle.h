/** C++ and Rust functions by the names that their source gives them. */
#pragma once

#include <stdbool.h>

/** Demangled, if it is a C++ or Rust name. The caller frees it. */
char *uwf_symbol_readable(const char *symbol);

/**
 * Whether @symbol is the entry of @function. A mangled one also answers to `space::name` and
 * `space::name(int)`, with or without an anonymous namespace or Rust's hash.
 */
bool uwf_symbol_is_named(const char *symbol, const char *function);
