#include "core/branch/branch.h"

static void visit_location(const struct uwf_branch_location *location,
			   void (*visit)(struct uwf_name *name))
{
	visit(location->symbol);
	visit(location->dso);
}

static void visit_names(const struct uwf_branch_record *record,
			void (*visit)(struct uwf_name *name))
{
	visit_location(&record->from, visit);
	visit_location(&record->to, visit);
	visit(record->event);
	visit(record->text);
	for (size_t i = 0; i < record->stack_count; i++)
		visit_location(&record->stack[i], visit);
}

static void hold(struct uwf_name *name)
{
	uwf_name_hold(name);
}

void uwf_branch_record_hold(const struct uwf_branch_record *record)
{
	visit_names(record, hold);
}

void uwf_branch_record_release(const struct uwf_branch_record *record)
{
	visit_names(record, uwf_name_release);
}

const char *uwf_branch_kind_name(enum uwf_branch_kind kind)
{
	static const char *const words[UWF_BRANCH_KIND_COUNT] = {
		[UWF_BRANCH_NONE] = "",		  [UWF_BRANCH_CALL] = "call",
		[UWF_BRANCH_RETURN] = "return",	  [UWF_BRANCH_JCC] = "jcc",
		[UWF_BRANCH_JMP] = "jmp",	  [UWF_BRANCH_SYSCALL] = "syscall",
		[UWF_BRANCH_SYSRET] = "sysret",	  [UWF_BRANCH_INT] = "int",
		[UWF_BRANCH_HW_INT] = "hw int",	  [UWF_BRANCH_IRET] = "iret",
		[UWF_BRANCH_ASYNC] = "async",	  [UWF_BRANCH_TX_ABORT] = "tx abrt",
		[UWF_BRANCH_VMENTRY] = "vmentry", [UWF_BRANCH_VMEXIT] = "vmexit",
	};
	return words[kind];
}
