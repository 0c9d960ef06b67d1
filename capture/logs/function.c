#include "capture/logs/function.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

/** Whether words such as "unsigned long" or "operator" lead on to a C++ name. */
static bool leads_to_name(const char *text)
{
	for (size_t i = 1; i < UWF_LOG_FUNCTION_SIZE; i++) {
		if (text[i] == '(' || text[i] == '<')
			return text[i - 1] != ' ';
		if (!isalnum((unsigned char)text[i]) && !(text[i] && strchr("_:*& ", text[i])))
			break;
	}
	return false;
}

/** A name ends before its offset, or at a space or a closing bracket outside its own brackets. */
static size_t name_length(const char *text)
{
	size_t length = 0, depth = 0;
	for (bool has_brackets = false; length < UWF_LOG_FUNCTION_SIZE - 1; length++) {
		const char *at = text + length;
		if (uwf_text_starts(at, "operator")) {
			length += strlen("operator") + strspn(at + strlen("operator"), "<>=-") - 1;
			continue;
		}
		if (!*at || *at == '\n' || *at == '"' ||
		    (*at == '+' && isdigit((unsigned char)at[1])))
			break;
		if (!depth &&
		    (strchr(")>", *at) || (*at == ' ' && (has_brackets || !leads_to_name(at)))))
			break;
		depth += strchr("(<", *at) != NULL;
		depth -= strchr(")>", *at) != NULL;
		has_brackets |= *at == '(';
	}
	return uwf_min(length, (size_t)UWF_LOG_FUNCTION_SIZE - 1);
}

void uwf_log_report_name_function(struct uwf_log_report *report, const char *text)
{
	if (!report || report->has_top_frame)
		return;
	report->has_top_frame = true;
	if (*text != '?' && !uwf_text_starts(text, "0x") &&
	    !uwf_text_starts(text, "___lldb_unnamed"))
		memcpy(report->function, text, name_length(text));
}
