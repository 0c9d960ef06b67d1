/** Puts a file of the source tree in the program, as a string. */
#pragma once

// A makefile must list the file too, since the compiler cannot know that it is read.
#define UWF_EMBED(name, path)                                                                    \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))
