#include "core/branch/oddities.h"

#include <string.h>

struct uwf_name *uwf_odd_symbol(struct uwf_names *names, uint64_t number)
{
	enum { UNKNOWN, LONG, VERY_LONG };
	static const char *const symbols[UWF_ODDITY_COUNT] = {
		[VERY_LONG + 1] = "",
		" ",
		"[unknown]",
		"[untraced]",
		"operator+",
		"operator()",
		"operator<=>",
		"f+0x10",
		"a => b",
		"a+0x1 (x) => 10 b",
		"std::vector<int, std::allocator<int> >::push_back(int const&)",
		"<T as core::fmt::Debug>::fmt::{{closure}}",
		"(anonymous namespace)::run",
		"main.(*Server).Serve.func1",
		"Ljava/lang/String;::charAt",
		"LazyCompile:*f /srv/a b.js:1:2",
		"gogo",
		"runtime.mcall",
		"runtime.morestack.abi0",
		"caml_raise_exn",
		"memcpy@plt",
		"memcpy@@GLIBC_2.14",
		"say \"hi\" \\",
		"%s%n%s",
		"a\tb",
		"\xe9\x96\xa2\xe6\x95\xb0",
		"\xff\xc3",
		"\x1b[2J",
		"1/1 1.0: call",
	};
	number %= UWF_ODDITY_COUNT;
	if (number > VERY_LONG)
		return uwf_names_intern_text(names, symbols[number]);
	if (number == UNKNOWN)
		return NULL;
	char text[5000];
	memset(text, 'x', sizeof(text));
	return uwf_names_intern(names, text, number == LONG ? 300 : sizeof(text));
}

const char *uwf_odd_words(uint64_t number)
{
	static const char *const words[UWF_ODDITY_COUNT] = {
		"tr strt jmp",
		"tr strt tr end",
		"tr end  async",
		"tr end async",
		"tr end  hw int",
		"tr end  jcc",
		"tr strt call",
		"async",
		"vmentry",
		"vmexit",
		"int",
		"tx abrt",
		"call (x)",
		"call   (D)",
		"return (xDt)",
		"hw int (t)",
		"jcc/miss/",
		"jcc/not_taken/",
		"return/miss,not_taken/",
		"b",
		"bc",
		"br",
		"bcs",
		"bcyi",
		"bB",
		"bE",
		"bcrosyiABExghDt",
		"",
		"uintr",
		"tr pause",
		"call (z)",
		"CALL",
	};
	return words[number % UWF_ODDITY_COUNT];
}

const char *uwf_trace_error_message(uint64_t code)
{
	switch (code) {
	case 5:
		return "Failed to get instruction";
	case 6:
		return "Trace doesn't match instruction";
	case 7:
		return "Overflow packet";
	case 8:
		return "Lost trace data";
	case 10:
		return "Never-ending loop";
	default:
		return "Unknown error!";
	}
}
