#include "verdict/signature.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum { SIGNATURE_DEPTH = 3 };

/** Whether a compiler added all from @dot on. Go has functions such as `runtime.clone`. */
static bool is_suffix(const char *dot)
{
	static const char *const numbered[] = {".isra.",   ".part.",	 ".constprop.",	  ".llvm.",
					       ".cold.",   ".lto_priv.", ".specialized.", ".clone.",
					       ".__uniq.", "._omp_fn.",	 ".localalias."};
	static const char *const plain[] = {".cold", ".localalias", ".specialized"};
	UWF_EACH(word, numbered, UWF_COUNT(numbered))
		if (uwf_text_starts(dot, *word) && isdigit((uint8_t)dot[strlen(*word)]))
			return true;
	return UWF_FIND(word, plain, UWF_COUNT(plain), strcmp(dot, *word) == 0);
}

/** A compiler's suffixes, as in "step.isra.0" and "step.cold", come and go between builds. */
static size_t name_length(const char *symbol)
{
	const char *dot = strchr(symbol + 1, '.');
	// No Go name is mangled, or has a number right after its package.
	bool ends_at_dot = uwf_text_starts(symbol, "_Z") || uwf_text_starts(symbol, "_R") ||
			   (dot && isdigit((uint8_t)dot[1]));
	while (dot && !ends_at_dot && !is_suffix(dot))
		dot = strchr(dot + 1, '.');
	return dot ? (size_t)(dot - symbol) : strlen(symbol);
}

static void put_function(struct uwf_bytes *text, const struct uwf_site *site)
{
	if (*site->symbol)
		uwf_bytes_printf(text, "%.*s", (int)name_length(site->symbol), site->symbol);
	else
		uwf_bytes_printf(text, "%s+0x%" PRIx64, site->module, site->function_offset);
}

void uwf_result_sign(struct uwf_result *result, const char *target_name)
{
	free(UWF_TAKE(result->signature));
	if (!uwf_verdict_is_failure(result->verdict))
		return;
	struct uwf_bytes text = {0};
	uwf_bytes_printf(&text, "%s:%s", target_name, uwf_verdict_name(result->verdict));
	// Where a hang is interrupted is a matter of chance.
	size_t count = result->verdict == UWF_VERDICT_HANG ? 0 : result->site_count;
	if (result->subject)
		uwf_bytes_printf(&text, ":%s", result->subject);
	// An overflow belongs to the largest frame, whoever called that.
	size_t max_depth = result->verdict == UWF_VERDICT_STACK ? 1 : SIGNATURE_DEPTH;
	for (size_t i = 0, depth = 0; i < count && depth < max_depth; i++) {
		// A failure in abort() or memcpy() belongs to whoever called it.
		if (uwf_library_is_runtime(result->sites[i].module) && (depth || i + 1 < count))
			continue;
		uwf_bytes_put_u8(&text, depth++ ? ',' : ':');
		put_function(&text, &result->sites[i]);
	}
	result->signature = uwf_bytes_text(&text);
}
