#include "capture/stamps.h"

#include "base/file.h"
#include "capture/maps_edit.h"
#include "corpus/container.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

// A file's times move with the kernel's tick, or on some file systems in whole seconds.
#define FINE_STEP_SECONDS 0.02
#define COARSE_STEP_SECONDS 2.0

bool uwf_maps_is_same_file(const struct uwf_maps_entry *left, const struct uwf_maps_entry *right)
{
	return left->inode == right->inode && left->device == right->device &&
	       strcmp(left->mapping.name, right->mapping.name) == 0;
}

bool uwf_maps_is_unwritten_part(const struct uwf_maps_entry *entry,
				const struct uwf_maps_entry *code)
{
	const struct uwf_mapping *mapping = &entry->mapping;
	return uwf_maps_is_same_file(entry, code) &&
	       (mapping->flags & (UWF_MAP_READ | UWF_MAP_WRITE)) == UWF_MAP_READ &&
	       mapping->file_off % UWF_PAGE_SIZE == 0 &&
	       uwf_range_covers((struct uwf_range){0, UWF_FILE_MAX_SIZE}, mapping->file_off,
				mapping->range.size);
}

static bool stamp_status(const struct stat *status, struct uwf_bytes *stamp)
{
	// A copy can be given the old mtime, but not the old ctime.
	struct timespec now, changed = status->st_ctim;
	uint64_t fields[] = {status->st_dev, status->st_ino, (uint64_t)status->st_size,
			     (uint64_t)changed.tv_sec, (uint64_t)changed.tv_nsec};
	uwf_bytes_put(stamp, fields, sizeof(fields));
	clock_gettime(CLOCK_REALTIME, &now);
	double age = (double)now.tv_sec - (double)changed.tv_sec +
		     (double)(now.tv_nsec - changed.tv_nsec) / 1e9;
	return age < 0 || age > (changed.tv_nsec ? FINE_STEP_SECONDS : COARSE_STEP_SECONDS);
}

/** The first page of each part has the headers and the build-id, or the start of code or tables. */
static void stamp_memory(const struct uwf_process *process, const struct uwf_maps *maps,
			 const struct uwf_maps_entry *code, struct uwf_bytes *stamp)
{
	uwf_bytes_put_u64(stamp, code->device);
	uwf_bytes_put_u64(stamp, code->inode);
	uwf_bytes_put_string(stamp, code->mapping.name);
	if (!code->inode || code->mapping.flags & UWF_MAP_SHARED || process->numbers_files)
		return;
	uint8_t page[UWF_PAGE_SIZE];
	UWF_EACH(entry, maps->entries, maps->count)
		if (uwf_maps_is_unwritten_part(entry, code))
			uwf_bytes_put(stamp, page,
				      process->read(process->context, entry->mapping.range.start,
						    page, sizeof(page)));
}

bool uwf_stamp_file(const struct uwf_process *process, const struct uwf_maps *maps,
		    const struct uwf_maps_entry *code, int fd, struct uwf_bytes *stamp)
{
	struct stat status;
	if (fd >= 0 && fstat(fd, &status) == 0)
		return stamp_status(&status, stamp);
	stamp_memory(process, maps, code, stamp);
	return true;
}

static bool stamp_live_file(const struct uwf_process *process, const struct uwf_maps *maps,
			    const struct uwf_maps_entry *code, struct uwf_bytes *stamp)
{
	// This runs at every snapshot, and a plain path is much the quickest way to the file.
	struct stat status;
	if (stat(code->mapping.name, &status) == 0 && status.st_ino == code->inode)
		return stamp_status(&status, stamp);
	UWF_AUTO(uwf_fd_close) int fd = process->open_file(process->context, code);
	return uwf_stamp_file(process, maps, code, fd, stamp);
}

static bool stamp_all(const struct uwf_process *process, const struct uwf_maps *maps,
		      struct uwf_bytes *stamp)
{
	bool are_settled = true;
	UWF_EACH(entry, maps->entries, maps->count)
		if (entry->inode && entry->mapping.flags & UWF_MAP_EXEC)
			are_settled &= stamp_live_file(process, maps, entry, stamp);
	return are_settled;
}

/** A JIT compiler's code or its jitdump, which change all the time and are no modules. */
static bool is_other_code(const struct uwf_process *process, const struct uwf_mapping *mapping)
{
	uint8_t magic[SELFMAG] = {0};
	if (!(mapping->flags & UWF_MAP_EXEC))
		return false;
	if (mapping->file_off)
		return mapping->flags & UWF_MAP_SHARED;
	process->read(process->context, mapping->range.start, magic, SELFMAG);
	return memcmp(magic, ELFMAG, SELFMAG) != 0;
}

void uwf_stamps_deinit(struct uwf_stamps *stamps)
{
	uwf_maps_deinit(&stamps->maps);
	uwf_bytes_deinit(&stamps->bytes);
}

void uwf_stamps_take(struct uwf_stamps *stamps, const struct uwf_process *process,
		     const struct uwf_maps *maps)
{
	uwf_maps_copy(&stamps->maps, maps);
	for (size_t i = maps->count; i--;)
		if (is_other_code(process, &maps->entries[i].mapping))
			uwf_maps_remove(&stamps->maps, i);
	stamps->bytes.size = 0;
	stamps->are_settled = stamp_all(process, &stamps->maps, &stamps->bytes);
}

bool uwf_stamps_hold(const struct uwf_stamps *stamps, const struct uwf_process *process)
{
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes now = {0};
	return stamps->are_settled && stamp_all(process, &stamps->maps, &now) &&
	       now.size == stamps->bytes.size &&
	       (!now.size || memcmp(now.data, stamps->bytes.data, now.size) == 0);
}
