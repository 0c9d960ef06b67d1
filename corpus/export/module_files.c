#include "corpus/export/module_files.h"

#include "base/file.h"
#include "base/text.h"
#include "core/view.h"
#include "corpus/digest.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { NAME_MAX_LENGTH = 100 };

/** Bulky debug information may be missing from a module that is as it was captured. */
static bool has_all_segments(const struct uwf_module *module, const struct uwf_elf_facts *facts)
{
	UWF_EACH(segment, facts->segments, facts->segment_count) {
		const struct uwf_range *extent = uwf_module_find_extent(module, segment->file_off);
		if (segment->file_size &&
		    (!extent || !uwf_range_covers(*extent, segment->file_off, segment->file_size)))
			return false;
	}
	return facts->segment_count && !module->kept_symbols.count;
}

bool uwf_module_file_learn(struct uwf_module_file *file, const struct uwf_module *module)
{
	uwf_elf_facts_deinit(&file->facts);
	uwf_elf_facts_init(&file->facts, module);
	UWF_AUTO(uwf_elf_closep) Elf *elf = uwf_elf_open(module);
	GElf_Ehdr header;
	file->entry_addr = elf && gelf_getehdr(elf, &header) ? header.e_entry : 0;
	file->dynamic.size = 0;
	struct uwf_range dynamic = file->facts.dynamic;
	for (size_t i = 0; i < file->facts.segment_count && !file->dynamic.size; i++) {
		const struct uwf_segment *segment = &file->facts.segments[i];
		uint64_t off = segment->file_off + (dynamic.start - segment->range.start);
		const struct uwf_range *extent = uwf_module_find_extent(module, off);
		if (uwf_range_has(segment->range, dynamic.start) && extent &&
		    uwf_range_covers(*extent, off, dynamic.size))
			uwf_bytes_put(&file->dynamic, module->image + off, dynamic.size);
	}
	file->is_whole = has_all_segments(module, &file->facts);
	return file->is_whole;
}

static bool has_debug_entry(const struct uwf_bytes *dynamic)
{
	for (size_t off = 0; off + sizeof(Elf64_Dyn) <= dynamic->size; off += sizeof(Elf64_Dyn))
		if (uwf_le_load(dynamic->data + off, UWF_WORD_SIZE) == DT_DEBUG)
			return true;
	return false;
}

void uwf_module_files_find_program(struct uwf_module_files *files)
{
	// It usually lies lowest, but rr's page and a library of a fixed address may lie below it.
	const struct uwf_module_file *program =
		UWF_FIND(file, files->items, files->count, has_debug_entry(&file->dynamic));
	files->program_index = program ? (size_t)(program - files->items) : 0;
}

char *uwf_module_file_name(const char *path)
{
	char *name = uwf_alloc_format("%.*s", NAME_MAX_LENGTH, uwf_path_name(path));
	for (char *at = name; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr(".+-", *at))
			*at = '_';
	return name;
}

static bool find_original(const struct uwf_placement *placement, struct uwf_module_file *file)
{
	// Opening a device can have effects, and the path comes from the case.
	struct stat status;
	if (*placement->path != '/' || stat(placement->path, &status) != 0 ||
	    !S_ISREG(status.st_mode))
		return false;
	UWF_AUTO(uwf_module_unrefp) struct uwf_module *local = NULL;
	uwf_error_destroy(uwf_module_read_path(placement->path, &local));
	if (!local)
		return false;
	uwf_module_file_learn(file, local);
	uwf_module_seal(local);
	return *placement->build_id ? strcmp(file->facts.build_id, placement->build_id) == 0
				    : uwf_id_compare(&local->id, &placement->module_id) == 0;
}

bool uwf_module_file_patch(const struct uwf_snapshot *view, size_t placement, int fd)
{
	bool is_edited = false;
	UWF_EACH(edit, view->edits->items, view->edits->count) {
		struct uwf_range range = uwf_edit_range(edit);
		const struct uwf_mapping *mapping =
			uwf_layout_find_mapping(view->layout, range.start);
		uint8_t bytes[UWF_WORD_SIZE];
		if (edit->kind != UWF_EDIT_MEM || !uwf_layout_backing(view->layout, mapping) ||
		    mapping->placement != placement || range.size > sizeof(bytes) ||
		    uwf_snapshot_read(view, range.start, bytes, range.size) != UWF_MEM_PRESENT)
			continue;
		is_edited |= fd < 0 || uwf_fd_write_at(fd, bytes, range.size,
						       mapping->file_off + range.start -
							       mapping->range.start);
	}
	return is_edited;
}

static struct uwf_error *write_copy(const struct uwf_snapshot *view, size_t index,
				    const char *folder, char **path_out)
{
	const struct uwf_placement *placement = &view->layout->placements[index];
	UWF_TRY(uwf_folder_create(folder));
	UWF_AUTO(uwf_freep) char *absolute = realpath(folder, NULL);
	if (!absolute)
		return uwf_error_from_errno("cannot find %s", folder);
	UWF_AUTO(uwf_freep) char *name = uwf_module_file_name(placement->path);
	*path_out = uwf_alloc_format("%s/%zu-%s", absolute, index, name);
	UWF_TRY(uwf_file_write(*path_out, placement->module->image, placement->module->size));
	if (!uwf_module_file_patch(view, index, -1))
		return NULL;
	UWF_AUTO(uwf_fd_close) int fd = open(*path_out, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && uwf_module_file_patch(view, index, fd)
		       ? NULL
		       : uwf_error_from_errno("cannot write %s", *path_out);
}

struct uwf_error *uwf_module_files_init(struct uwf_module_files *files, const struct uwf_case *kase,
					const char *folder, const struct uwf_observer *observer)
{
	struct uwf_snapshot view;
	uwf_view_init(&view, kase->snapshot, &kase->edits, 0);
	const struct uwf_layout *layout = view.layout;
	*files = (struct uwf_module_files){
		.items = uwf_alloc(layout->placement_count, sizeof(*files->items)),
		.count = layout->placement_count};
	for (size_t i = 0; i < files->count; i++) {
		const struct uwf_placement *placement = &layout->placements[i];
		struct uwf_module_file *file = &files->items[i];
		bool needs_copy = uwf_module_file_patch(&view, i, -1) &&
				  uwf_module_file_learn(file, placement->module);
		if (!needs_copy && find_original(placement, file)) {
			file->path = uwf_alloc_string(placement->path);
			continue;
		}
		uwf_module_file_learn(file, placement->module);
		if (strcmp(placement->path, "[vdso]") == 0)
			continue;
		if (file->is_whole) {
			UWF_TRY(write_copy(&view, i, folder, &file->path));
			files->copy_count++;
		} else {
			observer->notice(
				"this machine lacks that build of %s, and the case has only "
				"a part of it, so its frames will have no names",
				placement->path);
		}
	}
	uwf_module_files_find_program(files);
	return NULL;
}

void uwf_module_files_deinit(struct uwf_module_files *files)
{
	UWF_EACH(file, files->items, files->count) {
		free(file->path);
		uwf_bytes_deinit(&file->dynamic);
		uwf_elf_facts_deinit(&file->facts);
	}
	free(files->items);
}
