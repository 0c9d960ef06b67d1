#include "core/arch/arch_x86_64.h"
#include "core/arch/xstate.h"
#include "core/arch/xstate_aarch64.h"
#include "core/view.h"

#include <string.h>

// Intel's layout for x87, SSE, AVX, AVX-512 and protection keys.
enum { AVX512_COMPONENTS = 0x2e7, AVX512_SIZE = 2696, UP_TO_AVX = 7 };

/** What lies past the ymm halves is at other offsets on another CPU, so it starts afresh. */
static void change_cpu(struct uwf_bytes *area, uint64_t components, uint64_t size)
{
	area->size = uwf_min(area->size, UWF_XSAVE_YMM_END);
	size_t added = uwf_max(size, UWF_XSAVE_YMM_END) - area->size;
	memset(uwf_bytes_extend(area, added), 0, added);
	uwf_le_store(area->data + UWF_XSAVE_SOFTWARE, components | UP_TO_AVX, 8);
	uwf_le_store(area->data + UWF_XSAVE_HEADER, area->data[UWF_XSAVE_HEADER] & UP_TO_AVX, 8);
}

static void set_word(const struct uwf_arch *arch, struct uwf_bytes *area,
		     const struct uwf_edit *edit)
{
	unsigned reg = (unsigned)(edit->where / UWF_VECTOR_WORD_COUNT);
	unsigned lane = (unsigned)(edit->where % UWF_VECTOR_WORD_COUNT / 2);
	uint8_t *bytes = uwf_xstate_open_lane(arch, area->data, area->size, reg, lane);
	if (!bytes) {
		change_cpu(area, AVX512_COMPONENTS, AVX512_SIZE);
		bytes = uwf_xstate_open_lane(arch, area->data, area->size, reg, lane);
	}
	uwf_le_store(bytes + edit->where % 2 * UWF_WORD_SIZE, edit->value, UWF_WORD_SIZE);
}

static void edit_aarch64(struct uwf_bytes *area, const struct uwf_edit *edit)
{
	if (edit->kind == UWF_EDIT_CPU)
		uwf_aarch64_set_vector_size(area, edit->where);
	else
		uwf_aarch64_set_word(area, (unsigned)(edit->where / UWF_VECTOR_WORD_COUNT),
				     (unsigned)(edit->where % UWF_VECTOR_WORD_COUNT), edit->value);
}

bool uwf_view_edit_xstate(const struct uwf_snapshot *view, struct uwf_bytes *out)
{
	bool edited = false;
	UWF_EACH(edit, view->edits->items, view->edits->count) {
		if (edit->kind != UWF_EDIT_CPU && edit->kind != UWF_EDIT_VECTOR)
			continue;
		if (!edited) {
			out->size = 0;
			uwf_bytes_put(out, view->xstate.data, view->xstate.size);
		}
		edited = true;
		if (view->arch == &uwf_arch_aarch64)
			edit_aarch64(out, edit);
		else if (edit->kind == UWF_EDIT_CPU)
			change_cpu(out, edit->where, edit->value);
		else
			set_word(view->arch, out, edit);
	}
	return edited;
}
