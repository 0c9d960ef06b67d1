// Lets stock rr replay a trace that uses the syscall buffer on a counter that reads zero.
// A trace's header says that each buffered system call costs one tick. With no ticks, rr then skips
// the event after each flush of the buffer. This program clears that flag, in TRACE/version.
#include <stdio.h>

// The file is a line of text and then a packed Cap'n Proto message. rr writes it as one segment, so
// the header's data starts at the third word. quirks.bufferedSyscallForcedTick is its bit 39.
enum { FLAG_WORD = 2, FLAG_BYTE = 39 / 8, FLAG_MASK = 1 << 39 % 8 };

int main(int argc, char **argv)
{
	FILE *file = argc == 2 ? fopen(argv[1], "r+") : NULL;
	if (!file || fscanf(file, "%*u") == EOF || getc(file) != '\n') {
		fprintf(stderr, "usage: clear_forced_tick TRACE/version\n");
		return 1;
	}
	// A packed word is a tag, with a bit for each non-zero byte, and then those bytes.
	for (int word = 0; word <= FLAG_WORD; word++) {
		int tag = getc(file);
		if (tag == EOF || (word < FLAG_WORD && (tag == 0 || tag == 0xff)))
			break;
		for (int byte = 0; byte < 8; byte++) {
			int value = tag >> byte & 1 ? getc(file) : 0;
			if (word < FLAG_WORD || byte != FLAG_BYTE)
				continue;
			if (value & FLAG_MASK && fseek(file, -1, SEEK_CUR) == 0)
				putc(value & ~FLAG_MASK, file);
			return fclose(file) != 0;
		}
	}
	fprintf(stderr, "%s does not start with the header that rr 5 writes\n", argv[1]);
	return 1;
}
