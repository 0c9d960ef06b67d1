// With UWF_SEED=PATH, the program prints the input for that real file instead of fuzzing.
#include "base/file.h"
#include "base/random.h"
#include "base/range.h"
#include "tests/parsers/parsers.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

static const struct parser *parser;
static char *folder;

__attribute__((format(printf, 1, 2))) static void notice(const char *format, ...)
{
	char text[256];
	va_list args;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
}

static void progress(const char *unit, uint64_t done, uint64_t total)
{
	(void)unit, (void)done, (void)total;
}

static bool interrupted(void)
{
	return false;
}

const struct uwf_observer silent = {notice, uwf_error_destroy, progress, interrupted};

void require(struct uwf_error *err)
{
	if (!err)
		return;
	fprintf(stderr, "%s\n", err->message);
	abort();
}

const char *scratch_folder(void)
{
	return folder;
}

const char *scratch_file(const char *name, struct uwf_reader content)
{
	static char path[4096];
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	UWF_AUTO(uwf_fd_close) int fd = open(path, O_WRONLY | O_CREAT, 0600);
	if (!uwf_fd_write_at(fd, content.data, content.size, 0) ||
	    ftruncate(fd, (off_t)content.size))
		abort();
	return path;
}

int memory_file(struct uwf_reader content)
{
	static int fd = -1;
	if (fd < 0)
		fd = memfd_create("input", 0);
	if (!uwf_fd_write_at(fd, content.data, content.size, 0) ||
	    ftruncate(fd, (off_t)content.size))
		abort();
	return fd;
}

static void remove_folder(void)
{
	uwf_scratch_folder_remove(folder);
}

static void print_seed(const char *path)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes seed = {0};
	if (parser->make_seed)
		parser->make_seed(path, &seed);
	else
		require(uwf_file_read(path, SIZE_MAX / 2, &seed));
	fwrite(seed.data, 1, seed.size, stdout);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	const struct parser *const lists[] = {stored_parsers, capture_parsers, text_parsers,
					      campaign_parsers};
	const char *name = getenv("UWF_PARSER"), *seed = getenv("UWF_SEED");
	for (size_t i = 0; i < UWF_COUNT(lists); i++) {
		for (const struct parser *each = lists[i]; each->name; each++) {
			if (!name)
				puts(each->name);
			else if (strcmp(each->name, name) == 0)
				parser = each;
		}
	}
	if (!parser)
		exit(name ? 2 : 0);
	require(uwf_scratch_folder_create(&folder));
	atexit(remove_folder);
	if (seed) {
		print_seed(seed);
		exit(0);
	}
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	parser->parse(uwf_reader_over(data, size));
	return 0;
}

// Changes a few bytes in place, and favours the ends of a file, where its tables are.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	enum { WINDOW_SIZE = 32, END_SIZE = 8192 };
	struct uwf_random random = {seed};
	if (!parser->is_binary || size <= WINDOW_SIZE || uwf_random_one_in(&random, 8))
		return LLVMFuzzerMutate(data, size, max_size);
	size_t last_off = size - WINDOW_SIZE;
	size_t off = uwf_random_below(
		&random, uwf_random_one_in(&random, 2) ? last_off : uwf_min(last_off, END_SIZE));
	LLVMFuzzerMutate(data + (uwf_random_one_in(&random, 3) ? last_off - off : off), WINDOW_SIZE,
			 WINDOW_SIZE);
	return size;
}
