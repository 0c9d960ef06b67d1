#include "fuzz/sweep/resume.h"

#include "corpus/container.h"
#include "corpus/digest.h"
#include "fuzz/output/layout.h"
#include "fuzz/sweep/code/successors.h"

#define SWEPT_FOLDER UWF_STATE_FOLDER "/swept"

/** Each entry is a u32: the distance from the last instruction, above these flags. */
enum { IS_VERIFIED = 1 << 0, IS_SETTLED = 1 << 1, IS_PLANTED = 1 << 2, FLAG_BITS = 3 };

static const struct uwf_file_kind kind = {
	{'U', 'W', 'F', 'S', 'W', 'E', 'P', 'T'}, "record of a sweep", "Its module is swept anew."};

static char *path_of(const struct uwf_sweep_record *record, const struct uwf_swept_module *module)
{
	UWF_FORMAT(key, "%s %s", uwf_id_format(&module->id).text, record->checks);
	struct uwf_id hash = uwf_digest(key, strlen(key));
	return uwf_alloc_format("%s/" SWEPT_FOLDER "/%.32s", record->folder,
				uwf_id_format(&hash).text);
}

static void mark(struct uwf_swept_module *module, uint64_t offset, uint32_t flags)
{
	uint16_t *marks = uwf_marks_at(module, offset);
	if (!(flags & IS_SETTLED)) {
		uwf_swept_module_plant(module, offset);
		return;
	}
	*marks |= UWF_MARK_VISITED | UWF_MARK_FOLLOWED | UWF_MARK_COUNTED | UWF_MARK_SKIPPED |
		  (flags & IS_VERIFIED ? UWF_MARK_VERIFIED : 0);
	// An indirect jump that is still planted may yet lead somewhere new.
	if (flags & IS_PLANTED)
		uwf_swept_module_plant(module, offset);
	else if (!(*marks & UWF_MARK_LOADER_HOOK))
		*marks &= (uint16_t)~UWF_MARK_PLANTED;
	module->skipped_count++;
	module->reached_count += !!(*marks & UWF_MARK_FUNCTION);
}

/** What is to be planted has been stored. This tells those instructions where they come from. */
static void link_successors(struct uwf_swept_code *code, struct uwf_code_place place)
{
	if (!(*uwf_marks_at(place.module, place.offset) & UWF_MARK_SKIPPED))
		return;
	struct uwf_instruction instruction =
		uwf_swept_module_decode(place.module, code->disassembler, place.offset);
	uint64_t next = place.offset + instruction.size;
	bool goes_on = uwf_range_has(place.module->span, next) &&
		       (*uwf_marks_at(place.module, next) &
			(UWF_MARK_PLANTED | UWF_MARK_VISITED)) == UWF_MARK_PLANTED;
	if (instruction.kind != UWF_INSTRUCTION_PLAIN &&
	    (goes_on || instruction.kind != UWF_INSTRUCTION_SYSCALL)) {
		uwf_successors_plant(code, place, &instruction, (struct uwf_code_place){0});
	} else if (goes_on) {
		// It may change the frame, so the truth comes only from stepping it.
		*uwf_marks_at(place.module, place.offset) &= (uint16_t)~UWF_MARK_FOLLOWED;
		uwf_swept_code_plant(code, place);
	}
}

void uwf_sweep_resume(const struct uwf_sweep_record *record, struct uwf_swept_code *code,
		      struct uwf_swept_module *module)
{
	UWF_AUTO(uwf_freep) char *path = path_of(record, module);
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes file = {0};
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
	if (!uwf_path_exists(path))
		return;
	UWF_AUTO(uwf_error_destroyp)
	struct uwf_error *err = uwf_file_read(path, UWF_FILE_MAX_SIZE, &file);
	if (!err)
		err = uwf_container_unpack(&kind, uwf_reader_over(file.data, file.size), &content);
	if (err) {
		record->observer->notice("warning: %s: %s, so %s is swept anew", path, err->message,
					 module->name);
		return;
	}
	for (int pass = 0; pass < 2; pass++) {
		struct uwf_reader entries = uwf_reader_over(content.data, content.size);
		for (uint64_t offset = module->span.start; entries.size >= sizeof(uint32_t);) {
			uint32_t entry = uwf_reader_u32(&entries);
			offset += entry >> FLAG_BITS;
			if (!uwf_swept_module_code(module, offset).size)
				break;
			if (pass)
				link_successors(code, (struct uwf_code_place){module, offset});
			else
				mark(module, offset, entry);
		}
	}
}

struct uwf_error *uwf_sweep_remember(const struct uwf_sweep_record *record,
				     const struct uwf_swept_module *module)
{
	if (!module->instruction_count)
		return NULL;
	UWF_AUTO(uwf_bytes_deinit) struct uwf_bytes content = {0};
	for (uint64_t i = 0, last = 0; i < module->span.size && i - last <= UINT32_MAX >> FLAG_BITS;
	     i++) {
		uint16_t marks = module->marks[i];
		if (!(marks & (UWF_MARK_VISITED | UWF_MARK_PLANTED)))
			continue;
		bool is_settled =
			(marks & (UWF_MARK_VISITED | UWF_MARK_UNSETTLED)) == UWF_MARK_VISITED;
		uwf_bytes_put_u32(&content, (uint32_t)(i - last) << FLAG_BITS |
						    (marks & UWF_MARK_VERIFIED ? IS_VERIFIED : 0) |
						    (is_settled ? IS_SETTLED : 0) |
						    (marks & UWF_MARK_PLANTED ? IS_PLANTED : 0));
		last = i;
	}
	UWF_FORMAT(folder, "%s/" SWEPT_FOLDER, record->folder);
	UWF_AUTO(uwf_freep) char *path = path_of(record, module);
	UWF_TRY(uwf_folder_create(folder));
	return uwf_container_write(&kind, path, &content);
}
