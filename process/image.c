#include "process/image.h"

#include "base/file.h"
#include "process/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BATCH_PAGE_COUNT = 256 };

#define PAGE_HAS_CONTENT (UINT64_C(3) << 62)

bool uwf_image_copy_range(pid_t tid, struct uwf_range range, bool is_anonymous, int fd)
{
	UWF_AUTO(uwf_fd_close) int pagemap_fd = uwf_proc_open(tid, "pagemap", O_RDONLY);
	bool is_whole = true;
	for (uint64_t done = 0; done < range.size; done += BATCH_PAGE_COUNT * UWF_PAGE_SIZE) {
		uint64_t states[BATCH_PAGE_COUNT], addr = range.start + done;
		size_t count = uwf_min((range.size - done) / UWF_PAGE_SIZE, BATCH_PAGE_COUNT);
		bool is_known =
			is_anonymous && uwf_fd_read_at(pagemap_fd, states, count * sizeof(*states),
						       addr / UWF_PAGE_SIZE * sizeof(*states));
		for (size_t i = 0; i < count; i++, addr += UWF_PAGE_SIZE) {
			uint8_t page[UWF_PAGE_SIZE];
			if ((!is_known || states[i] & PAGE_HAS_CONTENT) &&
			    uwf_thread_read(tid, addr, page, sizeof(page)) == sizeof(page))
				is_whole &= uwf_fd_write_at(fd, page, sizeof(page), addr);
		}
	}
	return is_whole;
}

static bool is_needed(const struct uwf_mapping *mapping)
{
	return mapping->flags & (UWF_MAP_READ | UWF_MAP_WRITE) &&
	       !(mapping->flags & UWF_MAP_BACKED) && (int64_t)mapping->range.start >= 0;
}

static bool is_anonymous(const struct uwf_mapping *mapping)
{
	return mapping->name[0] != '/' && !(mapping->flags & UWF_MAP_SHARED);
}

static uint64_t estimate_size(pid_t tid, const struct uwf_layout *layout)
{
	uint64_t size = (uwf_proc_status_number(tid, "RssAnon", 10) +
			 uwf_proc_status_number(tid, "VmSwap", 10))
			<< 10;
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		if (is_needed(mapping) && !is_anonymous(mapping))
			size += mapping->range.size;
	return size;
}

struct uwf_error *uwf_image_create(pid_t tid, const struct uwf_layout *layout, int *fd_out)
{
	uint64_t size = estimate_size(tid, layout);
	if (size > UWF_IMAGE_MAX_SIZE)
		return uwf_error_create("its %" PRIu64 " MiB of memory are more than the %d MiB "
					"that are copied without a fork",
					size >> 20, UWF_IMAGE_MAX_SIZE >> 20);
	int fd = memfd_create("unwindfuzz-image", MFD_CLOEXEC);
	UWF_EACH(mapping, layout->mappings, layout->mapping_count)
		if (is_needed(mapping) &&
		    (ftruncate(fd, (off_t)uwf_range_end(mapping->range)) != 0 ||
		     !uwf_image_copy_range(tid, mapping->range, is_anonymous(mapping), fd))) {
			struct uwf_error *err = uwf_error_from_errno("cannot copy its memory");
			uwf_fd_close(&fd);
			return err;
		}
	*fd_out = fd;
	return NULL;
}
