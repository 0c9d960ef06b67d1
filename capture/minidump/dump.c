#include "capture/minidump/dump.h"

#include "base/text.h"
#include "corpus/digest.h"
#include "corpus/minidump/format.h"
#include "corpus/minidump/utf16.h"
#include "process/proc.h"

#include <inttypes.h>
#include <stdlib.h>

enum { STREAMS_MAX = 1 << 16, THREADS_MAX = 1 << 15, MODULES_MAX = 1 << 14, RANGES_MAX = 1 << 22 };
enum { MAPS_MAX_SIZE = 64 << 20, BUILD_ID_MIN_SIZE = 8, BUILD_ID_MAX_SIZE = 64, GUID_SIZE = 16 };

struct name {
	uint32_t number;
	const char *text;
};

static const struct name systems[] = {
	{0, "Windows"},	     {1, "Windows"},	{2, "Windows"},
	{3, "Windows CE"},   {0x8101, "macOS"}, {0x8102, "iOS"},
	{0x8202, "Solaris"}, {0x8204, "PS3"},	{0x8205, "Native Client"},
	{0x8206, "Fuchsia"},
};

static const struct name processors[] = {
	{0, "32-bit x86"}, {1, "MIPS"},	       {3, "PowerPC"},
	{5, "32-bit ARM"}, {0x8001, "SPARC"},  {0x8002, "PowerPC"},
	{0x8004, "MIPS"},  {0x8005, "RISC-V"}, {0x8006, "RISC-V"},
};

/** The bytes that the location at @off of @record stands for. Empty if they are not all there. */
static struct uwf_reader locate(struct uwf_minidump *dump, struct uwf_reader record, uint64_t off)
{
	uint64_t size = uwf_reader_peek(record, off, 4);
	struct uwf_reader bytes =
		uwf_reader_slice(dump->file, uwf_reader_peek(record, off + 4, 4), size);
	dump->damaged_count += bytes.size != size;
	return bytes;
}

/** Steps through @directory to the next stream of @type. Empty if there is none. */
static struct uwf_reader next_stream(struct uwf_minidump *dump, struct uwf_reader *directory,
				     enum uwf_minidump_stream type)
{
	while (directory->size) {
		struct uwf_reader entry = uwf_reader_split(directory, UWF_MINIDUMP_ENTRY_SIZE);
		if (uwf_reader_peek(entry, 0, 4) == type)
			return locate(dump, entry, 4);
	}
	return (struct uwf_reader){0};
}

static struct uwf_reader find_stream(struct uwf_minidump *dump, struct uwf_reader directory,
				     enum uwf_minidump_stream type)
{
	return next_stream(dump, &directory, type);
}

/** The whole items of a stream that starts with their count. */
static struct uwf_reader items_of(struct uwf_minidump *dump, struct uwf_reader stream,
				  uint64_t item_size)
{
	uint64_t size = uwf_reader_u32(&stream) * item_size;
	// Some writers pad the count to 8 bytes.
	uint64_t off = stream.size == size + 4 ? 4 : 0;
	dump->damaged_count += stream.size < size;
	return uwf_reader_slice(stream, off, uwf_min(size, stream.size - stream.size % item_size));
}

static struct uwf_error *over_limit(int limit, const char *things)
{
	return uwf_error_hint(
		uwf_error_create("the minidump is over the limit of %d %s", limit, things),
		UWF_MINIDUMP_COPY_HINT);
}

static struct uwf_error *damaged(const char *what)
{
	return uwf_error_hint(uwf_error_create("the minidump is cut off or damaged: %s", what),
			      UWF_MINIDUMP_COPY_HINT);
}

static struct uwf_error *refuse(const char *kind, const struct name *names, size_t count,
				uint64_t number)
{
	const struct name *name = UWF_FIND(item, names, count, item->number == number);
	return uwf_error_hint(
		name ? uwf_error_create("it is a minidump of a %s process", name->text)
		     : uwf_error_create("it is a minidump of an unknown %s, number 0x%" PRIx64,
					kind, number),
		"Import the minidump of a Linux process on x86-64 or aarch64.");
}

static struct uwf_error *read_system(struct uwf_minidump *dump, struct uwf_reader system)
{
	if (system.size < UWF_MINIDUMP_SYSTEM_VERSION_TEXT)
		return damaged("it does not say what system it is from");
	uint64_t platform = uwf_reader_peek(system, UWF_MINIDUMP_SYSTEM_PLATFORM, 4);
	uint64_t processor = uwf_reader_peek(system, 0, 2);
	if (platform != UWF_MINIDUMP_LINUX && platform != UWF_MINIDUMP_ANDROID)
		return refuse("system", systems, UWF_COUNT(systems), platform);
	if (processor == UWF_MINIDUMP_AMD64)
		dump->arch = &uwf_arch_x86_64;
	if (processor == UWF_MINIDUMP_ARM64 || processor == UWF_MINIDUMP_OLD_ARM64)
		dump->arch = &uwf_arch_aarch64;
	return dump->arch ? NULL
			  : refuse("processor", processors, UWF_COUNT(processors), processor);
}

static void read_pid(struct uwf_minidump *dump, struct uwf_reader misc, struct uwf_reader status)
{
	UWF_AUTO(uwf_freep) char *text = uwf_reader_text(status);
	uint64_t pid = 0;
	if (uwf_reader_peek(misc, UWF_MINIDUMP_MISC_FLAGS, 4) & 1)
		pid = uwf_reader_peek(misc, UWF_MINIDUMP_MISC_PID, 4);
	else
		uwf_status_number(text, "Tgid", 10, &pid);
	dump->pid = (uint32_t)pid;
}

/** Keeps as much of the @size bytes at @off as the file has. */
static struct uwf_range add_range(struct uwf_minidump *dump, uint64_t addr, uint64_t size,
				  uint64_t off)
{
	struct uwf_range range = {addr,
				  uwf_min(size, uwf_range_between(off, dump->file.size).size)};
	// lldb and Breakpad give a stack that they could not read an offset of 0.
	if (!off)
		return (struct uwf_range){0};
	dump->damaged_count += range.size != size;
	if (!uwf_range_is_valid(range))
		return (struct uwf_range){0};
	*UWF_APPEND(dump->memory.regions, dump->memory.count) =
		(struct uwf_region){range, dump->file.data + off};
	return range;
}

static struct uwf_range add_described(struct uwf_minidump *dump, struct uwf_reader record,
				      uint64_t off)
{
	return add_range(dump, uwf_reader_peek(record, off, 8), uwf_reader_peek(record, off + 8, 4),
			 uwf_reader_peek(record, off + 12, 4));
}

static int compare_regions(const void *left, const void *right)
{
	const struct uwf_region *first = left, *second = right;
	int order = uwf_range_compare(left, right);
	return order ? order : uwf_order((uintptr_t)first->bytes, (uintptr_t)second->bytes);
}

/** A thread's stack is usually listed twice, and other ranges may overlap it. */
static void drop_overlaps(struct uwf_memory *memory)
{
	UWF_SORT(memory->regions, memory->count, compare_regions);
	size_t count = 0;
	uint64_t end = 0;
	UWF_EACH(region, memory->regions, memory->count) {
		struct uwf_range rest = uwf_range_between(uwf_max(end, region->range.start),
							  uwf_range_end(region->range));
		if (!rest.size)
			continue;
		memory->regions[count++] = (struct uwf_region){
			rest, region->bytes + (rest.start - region->range.start)};
		end = uwf_range_end(rest);
	}
	memory->count = count;
}

static struct uwf_error *read_memory(struct uwf_minidump *dump, struct uwf_reader ranges,
				     struct uwf_reader large)
{
	// The bytes of the large ranges follow one another.
	uint64_t count = uwf_reader_u64(&large), off = uwf_reader_u64(&large);
	if ((ranges.size + large.size) / UWF_MINIDUMP_RANGE_SIZE > RANGES_MAX)
		return over_limit(RANGES_MAX, "pieces of memory");
	while (ranges.size)
		add_described(dump, uwf_reader_split(&ranges, UWF_MINIDUMP_RANGE_SIZE), 0);
	for (; count && large.size >= UWF_MINIDUMP_RANGE_SIZE; count--) {
		uint64_t addr = uwf_reader_u64(&large), size = uwf_reader_u64(&large);
		add_range(dump, addr, size, off);
		if (__builtin_add_overflow(off, size, &off))
			off = UINT64_MAX;
	}
	dump->damaged_count += count != 0;
	drop_overlaps(&dump->memory);
	return NULL;
}

static struct uwf_error *read_threads(struct uwf_minidump *dump, struct uwf_reader list)
{
	if (list.size / UWF_MINIDUMP_THREAD_SIZE > THREADS_MAX)
		return over_limit(THREADS_MAX, "threads");
	while (list.size) {
		struct uwf_reader record = uwf_reader_split(&list, UWF_MINIDUMP_THREAD_SIZE);
		*UWF_APPEND(dump->threads, dump->thread_count) = (struct uwf_minidump_thread){
			.tid = (uint32_t)uwf_reader_peek(record, 0, 4),
			.thread_pointer = uwf_reader_peek(record, UWF_MINIDUMP_THREAD_POINTER, 8),
			.stack = add_described(dump, record, UWF_MINIDUMP_THREAD_STACK),
			.context = locate(dump, record, UWF_MINIDUMP_THREAD_CONTEXT),
		};
	}
	return NULL;
}

/** In Crashpad's list of threads, the one that crashed is in its handler. */
static void take_exception(struct uwf_minidump *dump, struct uwf_reader exception)
{
	uint32_t tid = (uint32_t)uwf_reader_peek(exception, 0, 4);
	struct uwf_minidump_thread *listed =
		UWF_FIND(item, dump->threads, dump->thread_count, item->tid == tid);
	if (!listed) {
		listed = UWF_APPEND(dump->threads, dump->thread_count);
		listed->tid = tid;
	}
	struct uwf_minidump_thread thread = *listed;
	struct uwf_reader context = locate(dump, exception, UWF_MINIDUMP_EXCEPTION_CONTEXT);
	thread.exception = exception;
	if (context.size)
		thread.context = context;
	memmove(dump->threads + 1, dump->threads,
		(size_t)(listed - dump->threads) * sizeof(thread));
	dump->threads[0] = thread;
}

/** Old writers give only a build-id's first bytes, as the GUID of a PDB. */
static char *read_build_id(struct uwf_reader record)
{
	const uint8_t *magic = uwf_reader_take(&record, 4);
	if (magic && memcmp(magic, "RSDS", 4) == 0)
		record = uwf_reader_slice(record, 0, GUID_SIZE);
	else if (!magic || memcmp(magic, UWF_MINIDUMP_BUILD_ID_MAGIC, 4) != 0)
		record.size = 0;
	char *text = uwf_alloc(2 * BUILD_ID_MAX_SIZE + 1, 1);
	// For a file that has none, lldb gives a checksum of 4 bytes, and Crashpad zeros.
	if (record.size >= BUILD_ID_MIN_SIZE && record.size <= BUILD_ID_MAX_SIZE &&
	    uwf_reader_peek(record, 0, BUILD_ID_MIN_SIZE))
		uwf_hex_encode(record.data, record.size, text);
	return text;
}

static struct uwf_error *read_modules(struct uwf_minidump *dump, struct uwf_reader list)
{
	if (list.size / UWF_MINIDUMP_MODULE_SIZE > MODULES_MAX)
		return over_limit(MODULES_MAX, "modules");
	while (list.size) {
		struct uwf_reader record = uwf_reader_split(&list, UWF_MINIDUMP_MODULE_SIZE);
		struct uwf_range range = {uwf_reader_peek(record, 0, 8),
					  uwf_reader_peek(record, UWF_MINIDUMP_MODULE_SPAN, 4)};
		if (!uwf_range_is_valid(range))
			continue;
		*UWF_APPEND(dump->modules, dump->module_count) = (struct uwf_minidump_module){
			range,
			uwf_minidump_string_read(
				dump->file, uwf_reader_peek(record, UWF_MINIDUMP_MODULE_NAME, 4)),
			read_build_id(locate(dump, record, UWF_MINIDUMP_MODULE_CODEVIEW))};
	}
	UWF_SORT(dump->modules, dump->module_count, uwf_range_compare);
	return NULL;
}

static struct uwf_error *read_streams(struct uwf_minidump *dump, struct uwf_reader directory)
{
	UWF_TRY(read_system(dump, find_stream(dump, directory, UWF_MINIDUMP_SYSTEM)));
	read_pid(dump, find_stream(dump, directory, UWF_MINIDUMP_MISC),
		 find_stream(dump, directory, UWF_MINIDUMP_PROC_STATUS));
	UWF_TRY(read_threads(dump,
			     items_of(dump, find_stream(dump, directory, UWF_MINIDUMP_THREADS),
				      UWF_MINIDUMP_THREAD_SIZE)));
	// lldb writes one for each thread that has stopped for a reason.
	for (struct uwf_reader rest = directory; rest.size;) {
		struct uwf_reader exception = next_stream(dump, &rest, UWF_MINIDUMP_EXCEPTION);
		if (exception.size >= UWF_MINIDUMP_EXCEPTION_SIZE)
			take_exception(dump, exception);
	}
	UWF_TRY(read_modules(dump,
			     items_of(dump, find_stream(dump, directory, UWF_MINIDUMP_MODULES),
				      UWF_MINIDUMP_MODULE_SIZE)));
	dump->maps = find_stream(dump, directory, UWF_MINIDUMP_PROC_MAPS);
	if (dump->maps.size > MAPS_MAX_SIZE)
		return over_limit(MAPS_MAX_SIZE >> 20, "MiB of mappings");
	return read_memory(dump,
			   items_of(dump, find_stream(dump, directory, UWF_MINIDUMP_MEMORY),
				    UWF_MINIDUMP_RANGE_SIZE),
			   find_stream(dump, directory, UWF_MINIDUMP_MEMORY64));
}

struct uwf_error *uwf_minidump_init(struct uwf_minidump *dump, struct uwf_reader file)
{
	*dump = (struct uwf_minidump){.file = file, .memory.borrowed = true};
	uint64_t count = uwf_reader_peek(file, UWF_MINIDUMP_HEADER_COUNT, 4);
	if (count > STREAMS_MAX)
		return over_limit(STREAMS_MAX, "streams");
	struct uwf_reader directory =
		uwf_reader_slice(file, uwf_reader_peek(file, UWF_MINIDUMP_HEADER_DIRECTORY, 4),
				 count * UWF_MINIDUMP_ENTRY_SIZE);
	if (file.size < UWF_MINIDUMP_HEADER_SIZE || !directory.size)
		return damaged("its list of streams is missing");
	UWF_TRY(read_streams(dump, directory));
	if (!dump->thread_count)
		return damaged("it has no thread");
	// The header has the time.
	struct uwf_id digest = uwf_digest(file.data, uwf_min(file.size, UWF_PAGE_SIZE));
	dump->run = uwf_id_key(&digest) ^ dump->threads[0].tid;
	return NULL;
}

void uwf_minidump_deinit(struct uwf_minidump *dump)
{
	UWF_EACH(module, dump->modules, dump->module_count) {
		free(module->name);
		free(module->build_id);
	}
	free(dump->modules);
	free(dump->threads);
	uwf_memory_deinit(&dump->memory);
}

size_t uwf_minidump_read(const struct uwf_minidump *dump, uint64_t addr, uint8_t *buf, size_t size)
{
	size_t done = 0;
	for (const struct uwf_region *region;
	     done < size && (region = uwf_memory_find(&dump->memory, addr + done));) {
		uint64_t skipped = addr + done - region->range.start;
		size_t part = uwf_min(size - done, region->range.size - skipped);
		memcpy(buf + done, region->bytes + skipped, part);
		done += part;
	}
	return done;
}
