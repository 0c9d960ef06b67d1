#include "replay/input_kind.h"

#include "base/text.h"

#include <elf.h>
#include <string.h>

struct uwf_error *uwf_decoder_target_check(const struct uwf_target_spec *spec)
{
	if (strcmp(spec->name, "libipt") == 0 && uwf_arch_host()->machine != EM_X86_64)
		return uwf_error_hint(
			uwf_error_create("libipt is not built for %s", uwf_arch_host()->name),
			"Run this target on an x86-64 machine. 'branch-trace' runs anywhere.");
	if (uwf_text_starts(spec->name, UWF_PROGRAM_PREFIX) && spec->library)
		return uwf_error_hint(uwf_error_create("--library does not apply to a program"),
				      "Write -t 'exec:env LD_PRELOAD=FILE PROGRAM' instead.");
	return NULL;
}
