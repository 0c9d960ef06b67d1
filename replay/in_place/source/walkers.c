#include "replay/in_place/source/walkers.h"

#include "base/text.h"
#include "core/arch/arch_x86_64.h"
#include "corpus/elf/demangle.h"
#include "corpus/elf/symbols.h"

#include <stdlib.h>
#include <string.h>

enum { NUMBERS_MAX = 4 };

struct named_walker {
	const char *function;
	struct uwf_walker walker;
};

#define WALKER(function, how, array, count, stride, off)                                      \
	{                                                                                     \
		function,                                                                     \
		{                                                                             \
			.kind = UWF_WALKER_##how, .array_reg = (array), .count_reg = (count), \
			.stride_size = (stride), .value_off = (off)                           \
		}                                                                             \
	}

static const struct named_walker known_walkers[] = {
	// gperftools: ProfileData::Add(depth, stack)
	WALKER("_ZN11ProfileData3AddEiPKPKv", TAKES_FRAMES, UWF_RDX, UWF_RSI, 8, 0),
	// Go passes the slice in its third and fourth registers.
	WALKER("runtime.(*cpuProfile).add", TAKES_GOROUTINE, UWF_RCX, UWF_RDI, 8, 0),
	// async-profiler, which tries AsyncGetCallTrace() several times and mends its results:
	// CallTraceStorage::put(count, frames, counter)
	WALKER("_ZN16CallTraceStorage3putEiP15ASGCT_CallFramey", TAKES_IDS, UWF_RDX, UWF_RSI, 16,
	       8),
	WALKER("AsyncGetCallTrace", ASYNC_GET_CALL_TRACE, UWF_RDI, UWF_RSI, 16, 8),
	WALKER("backtrace", BACKTRACE, UWF_RDI, UWF_RSI, 8, 0),
	WALKER("unw_backtrace", BACKTRACE, UWF_RDI, UWF_RSI, 8, 0),
	WALKER("unw_backtrace2", BACKTRACE, UWF_RDI, UWF_RSI, 8, 0),
	WALKER("_Unwind_Backtrace", UNWIND_BACKTRACE, 0, 0, 8, 0),
	{0},
};

/** Cuts the numbers off @text, which leaves the function. Returns what is wrong, or NULL. */
static const char *parse(char *text, struct uwf_walker *walker)
{
	static const uint8_t argument_regs[] = {UWF_RDI, UWF_RSI, UWF_RDX, UWF_RCX, UWF_R8, UWF_R9};
	uint64_t numbers[NUMBERS_MAX] = {0}, number;
	size_t count = 0;
	for (char *colon; count < NUMBERS_MAX && (colon = strrchr(text, ':')) &&
			  uwf_number_parse(colon + 1, &number);
	     count++) {
		memmove(numbers + 1, numbers, count * sizeof(*numbers));
		numbers[0] = number;
		*colon = '\0';
	}
	uint64_t array = numbers[0], frame_count = numbers[1], off = numbers[3];
	uint64_t stride = count > 2 ? numbers[2] : UWF_WORD_SIZE;
	if (count < 2 || !*text || uwf_text_ends(text, ":"))
		return "it needs a function and two numbers";
	if (array - 1 >= UWF_COUNT(argument_regs) || frame_count - 1 >= UWF_COUNT(argument_regs) ||
	    array == frame_count)
		return "ARRAY and COUNT must be two of the arguments 1 to 6";
	if (stride < UWF_WORD_SIZE || stride > UWF_STRIDE_MAX_SIZE || off > stride - UWF_WORD_SIZE)
		return "a frame's 8 bytes must lie within a STRIDE of up to 256";
	*walker = (struct uwf_walker){.kind = UWF_WALKER_TAKES_FRAMES,
				      .array_reg = argument_regs[array - 1],
				      .count_reg = argument_regs[frame_count - 1],
				      .stride_size = (uint16_t)stride,
				      .value_off = (uint16_t)off};
	return NULL;
}

struct uwf_error *uwf_walkers_check_option(const struct uwf_target_spec *spec)
{
	const char *frames_option = spec->frames;
	if (!frames_option)
		return NULL;
	if (strcmp(spec->name, UWF_IN_PLACE_TARGET) != 0)
		return uwf_error_hint(
			uwf_error_create("--frames is for a program's own handler, and not for %s",
					 spec->name),
			"A plug-in reports its frames with uwf_frame_report().");
	UWF_AUTO(uwf_freep) char *function = uwf_alloc_string(frames_option);
	const char *mistake = parse(function, &(struct uwf_walker){0});
	if (!mistake)
		return NULL;
	return uwf_error_hint(uwf_error_create("--frames %s: %s", frames_option, mistake),
			      "Write FUNC:ARRAY:COUNT[:STRIDE[:OFFSET]]. For "
			      "store(void **pcs, int count), that is store:1:2.");
}

static void add(struct uwf_walkers *walkers, struct uwf_walker walker,
		const struct uwf_placement *placement, const struct uwf_symbol *symbol)
{
	walker.addr = placement->bias + symbol->range.start;
	const struct uwf_symbols *symbols = &placement->module->symbols;
	if (walker.kind == UWF_WALKER_UNWIND_BACKTRACE) {
		const struct uwf_symbol *get_ip =
			UWF_FIND(item, symbols->items, symbols->count,
				 strcmp(item->name, "_Unwind_GetIP") == 0);
		if (!get_ip)
			return;
		walker.get_ip_addr = placement->bias + get_ip->range.start;
	}
	struct uwf_walker *place = UWF_FIND(item, walkers->items, UWF_WALKERS_MAX,
					    !item->kind || item->addr == walker.addr);
	if (place)
		*place = walker;
}

/** Demangling every symbol would take long, and each part of a C++ name is in the mangled one. */
static bool is_named(const char *symbol, const char *function)
{
	size_t size = strcspn(function, ":(< ");
	return memmem(symbol, strlen(symbol), function,
		      uwf_text_starts(function, "std:") ? 0 : size) &&
	       uwf_symbol_is_named(symbol, function);
}

static struct uwf_walkers find(const struct uwf_layout *layout, const struct named_walker *table,
			       bool demangles)
{
	struct uwf_walkers walkers = {0};
	UWF_EACH(placement, layout->placements, layout->placement_count) {
		uwf_module_index(placement->module);
		UWF_EACH(symbol, placement->module->symbols.items, placement->module->symbols.count)
			for (const struct named_walker *row = table; row->function; row++)
				if (demangles ? is_named(symbol->name, row->function)
					      : strcmp(symbol->name, row->function) == 0)
					add(&walkers, row->walker, placement, symbol);
	}
	return walkers;
}

struct uwf_walkers uwf_walkers_find(const struct uwf_layout *layout, const char *frames_option)
{
	if (frames_option) {
		UWF_AUTO(uwf_freep) char *function = uwf_alloc_string(frames_option);
		struct named_walker table[2] = {{.function = function}};
		parse(function, &table[0].walker);
		return find(layout, table, true);
	}
	return find(layout, known_walkers, false);
}

struct uwf_error *uwf_walkers_unused_error(const char *frames_option, bool was_found)
{
	return uwf_error_hint(
		uwf_error_create("--frames %s: %s", frames_option,
				 was_found ? "the handler never called that function"
					   : "no module of the program has that function"),
		"Name a function that the handler gives its frames to. It must not be inlined, and "
		"its module must have its symbol.");
}
