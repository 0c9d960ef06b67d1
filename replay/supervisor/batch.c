#include "replay/supervisor/batch.h"

#include "base/file.h"
#include "corpus/digest.h"
#include "corpus/elf/symbols.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { WRITE_SIZE = 1 << 20 };

struct shared_module {
	struct uwf_id id;
	uint64_t off;
};

struct uwf_error *uwf_batch_sharing_error(void)
{
	return uwf_error_hint(uwf_error_from_errno("cannot share memory with a worker"),
			      "Check the limits on memory and file size ('ulimit -a').");
}

struct uwf_error *uwf_batch_init(struct uwf_batch *batch)
{
	*batch = (struct uwf_batch){.modules_fd = memfd_create("uwf-modules", MFD_CLOEXEC),
				    .cases_fd = memfd_create("uwf-batch", MFD_CLOEXEC)};
	return batch->modules_fd < 0 || batch->cases_fd < 0 ? uwf_batch_sharing_error() : NULL;
}

void uwf_batch_deinit(struct uwf_batch *batch)
{
	uwf_fd_close(&batch->modules_fd);
	uwf_fd_close(&batch->cases_fd);
	uwf_id_set_clear(&batch->modules, free);
}

static void put_ranges(struct uwf_bytes *out, const struct uwf_range *ranges, size_t count)
{
	uwf_bytes_put_u32(out, (uint32_t)count);
	UWF_EACH(range, ranges, count) {
		uwf_bytes_put_u64(out, range->start);
		uwf_bytes_put_u64(out, range->size);
	}
}

static struct uwf_error *put_module(struct uwf_batch *batch, struct uwf_module *module,
				    struct uwf_bytes *out)
{
	struct shared_module *shared = uwf_id_set_find(&batch->modules, &module->id);
	if (!shared) {
		struct shared_module added = {module->id, batch->modules_size};
		UWF_EACH(extent, module->extents, module->extent_count)
			if (!uwf_fd_write_at(batch->modules_fd, module->image + extent->start,
					     extent->size, added.off + extent->start))
				return uwf_batch_sharing_error();
		batch->modules_size += uwf_page_ceil(module->size);
		uwf_id_set_add(&batch->modules, shared = uwf_alloc_copy(&added, sizeof(added)));
	}
	uwf_module_index(module);
	size_t body_off = uwf_record_begin(out, UWF_TAG_SHARED_MODULE);
	uwf_bytes_put(out, &module->id, UWF_ID_SIZE);
	uwf_bytes_put_u64(out, shared->off);
	uwf_bytes_put_u64(out, module->size);
	put_ranges(out, module->extents, module->extent_count);
	put_ranges(out, module->plts, module->plt_count);
	uwf_record_end(out, body_off);
	return NULL;
}

struct filling {
	struct uwf_bytes out;
	/** The modules and layouts that are in the batch. */
	struct uwf_id_set written;
};

static void filling_deinit(struct filling *filling)
{
	uwf_bytes_deinit(&filling->out);
	uwf_id_set_clear(&filling->written, free);
}

static struct uwf_error *put_layout(struct uwf_batch *batch, const struct uwf_layout *layout,
				    struct filling *filling)
{
	UWF_EACH(placement, layout->placements, layout->placement_count)
		if (uwf_id_set_note(&filling->written, &placement->module_id))
			UWF_TRY(put_module(batch, placement->module, &filling->out));
	size_t body_off = uwf_record_begin(&filling->out, UWF_TAG_SHARED_LAYOUT);
	uwf_bytes_put(&filling->out, &layout->id, UWF_ID_SIZE);
	uwf_layout_encode(layout, &filling->out);
	uwf_record_end(&filling->out, body_off);
	return NULL;
}

static void put_case(const struct uwf_case *kase, struct uwf_bytes *out)
{
	struct uwf_id id = uwf_case_id(kase);
	size_t body_off = uwf_record_begin(out, UWF_TAG_SHARED_CASE);
	uwf_bytes_put(out, &id, UWF_ID_SIZE);
	uwf_case_put_body(kase, out);
	uwf_record_end(out, body_off);
}

static const struct uwf_arch *find_foreign_arch(struct uwf_case *const *cases, size_t count)
{
	const struct uwf_arch *arch = NULL;
	bool has_own = false;
	for (size_t i = 0; i < count; i++) {
		const struct uwf_snapshot *snapshot = cases[i]->snapshot;
		if (snapshot->arch == uwf_arch_host())
			has_own = true;
		else if (snapshot->layout->placement_count)
			return snapshot->arch;
		else
			arch = snapshot->arch;
	}
	return has_own ? NULL : arch;
}

struct uwf_error *uwf_batch_fill(struct uwf_batch *batch, struct uwf_case *const *cases,
				 size_t count)
{
	UWF_AUTO(filling_deinit) struct filling filling = {0};
	batch->version++;
	batch->size = 0;
	batch->foreign_arch = find_foreign_arch(cases, count);
	for (size_t i = 0; i < count; i++) {
		const struct uwf_layout *layout = cases[i]->snapshot->layout;
		if (uwf_id_set_note(&filling.written, &layout->id))
			UWF_TRY(put_layout(batch, layout, &filling));
		put_case(cases[i], &filling.out);
		if (filling.out.size < WRITE_SIZE && i + 1 < count)
			continue;
		if (!uwf_fd_write_at(batch->cases_fd, filling.out.data, filling.out.size,
				     batch->size))
			return uwf_batch_sharing_error();
		batch->size += filling.out.size;
		filling.out.size = 0;
	}
	return NULL;
}
