#include "report/describe/places.h"

#include "base/text.h"
#include "core/arch/xstate.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
	const char *name;
	uint8_t kind;
	uint64_t where;
} named[] = {
	{"signal_argument", UWF_EDIT_ARGUMENT, 0},
	{"siginfo_argument", UWF_EDIT_ARGUMENT, 1},
	{"ucontext_argument", UWF_EDIT_ARGUMENT, 2},
	{"stack_room", UWF_EDIT_ROOM, 0},
	{"loader_lock", UWF_EDIT_LOCK, UWF_LOCK_LOADER},
	{"allocator_lock", UWF_EDIT_LOCK, UWF_LOCK_ALLOCATOR},
	{"target_lock", UWF_EDIT_LOCK, UWF_LOCK_TARGET},
};

char *uwf_place_name(const struct uwf_arch *arch, const struct uwf_edit *edit)
{
	for (size_t i = 0; i < UWF_COUNT(named); i++)
		if (named[i].kind == edit->kind && named[i].where == edit->where)
			return uwf_alloc_string(named[i].name);
	switch (edit->kind) {
	case UWF_EDIT_REG:
		return uwf_alloc_string(uwf_arch_reg_label(arch, (unsigned)edit->where));
	case UWF_EDIT_VECTOR:
		return uwf_alloc_format(
			"%s%" PRIu64 ".%" PRIu64, arch == &uwf_arch_aarch64 ? "z" : "zmm",
			edit->where / UWF_VECTOR_WORD_COUNT, edit->where % UWF_VECTOR_WORD_COUNT);
	case UWF_EDIT_CPU:
		return uwf_alloc_string("xstate_size");
	case UWF_EDIT_REENTER:
		return uwf_alloc_format("reentry_steps_after_call_%" PRIu64, edit->where);
	case UWF_EDIT_UNMAP:
	case UWF_EDIT_UNLOAD:
		return uwf_alloc_format("%s[0x%" PRIx64 "]", uwf_place_kind_name(edit),
					edit->where);
	default:
		return uwf_alloc_format("[0x%" PRIx64 "]", edit->where);
	}
}

const char *uwf_place_kind_name(const struct uwf_edit *edit)
{
	static const char *const names[] = {
		[UWF_EDIT_REG] = "register",	  [UWF_EDIT_MEM] = "memory",
		[UWF_EDIT_ARGUMENT] = "argument", [UWF_EDIT_VECTOR] = "vector",
		[UWF_EDIT_CPU] = "cpu",		  [UWF_EDIT_ROOM] = "room",
		[UWF_EDIT_LOCK] = "lock",	  [UWF_EDIT_UNMAP] = "unmap",
		[UWF_EDIT_UNLOAD] = "unload",	  [UWF_EDIT_REENTER] = "reentry",
	};
	return names[edit->kind];
}

static bool find_vector_word(const struct uwf_arch *arch, const char *name,
			     struct uwf_edit *edit_out)
{
	bool is_arm = arch == &uwf_arch_aarch64;
	char width = 0;
	unsigned reg, word;
	int length = 0;
	if (sscanf(name, is_arm ? "%c%2u.%1u%n" : "%cmm%2u.%1u%n", &width, &reg, &word, &length) !=
		    3 ||
	    name[length] || !strchr(is_arm ? "vz" : "xyz", width) ||
	    reg >= UWF_XSTATE_VECTOR_COUNT ||
	    word >= (width == 'z'   ? UWF_VECTOR_WORD_COUNT
		     : width == 'y' ? 4
				    : 2))
		return false;
	*edit_out = uwf_edit_other(UWF_EDIT_VECTOR, reg * UWF_VECTOR_WORD_COUNT + word, 0,
				   UWF_CLASS_MANUAL);
	return true;
}

bool uwf_place_find(const struct uwf_arch *arch, const char *name, struct uwf_edit *edit_out)
{
	unsigned reg;
	if (uwf_arch_find_reg(arch, name, &reg)) {
		*edit_out = uwf_edit_reg(reg, 0, UWF_CLASS_MANUAL);
		return true;
	}
	for (size_t i = 0; i < UWF_COUNT(named); i++) {
		if (strcasecmp(named[i].name, name) == 0) {
			*edit_out =
				uwf_edit_other(named[i].kind, named[i].where, 0, UWF_CLASS_MANUAL);
			return true;
		}
	}
	static const char reentry[] = "reentry_steps_after_call_";
	uint64_t call_count;
	if (uwf_text_starts(name, reentry) &&
	    uwf_number_parse(name + strlen(reentry), &call_count)) {
		*edit_out = uwf_edit_other(UWF_EDIT_REENTER, call_count, 0, UWF_CLASS_MANUAL);
		return true;
	}
	return find_vector_word(arch, name, edit_out);
}
