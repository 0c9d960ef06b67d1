#include "core/runtime/pages.h"

#include <errno.h>
#include <signal.h>

uint32_t uwf_page_flags(const struct uwf_snapshot *view, uint64_t addr, uint64_t handler_sp)
{
	addr &= ~view->arch->tag_mask;
	// /proc lists the vsyscall page, which is no mapping of the process.
	if (uwf_edits_unmap(view->edits, addr) || (int64_t)addr < 0)
		return 0;
	const struct uwf_mapping *mapping = uwf_layout_find_mapping(view->layout, addr);
	if (mapping)
		return mapping->flags | UWF_PAGE_EXISTS;
	struct uwf_range growth = view->layout->stack_growth;
	const uint64_t sps[] = {uwf_snapshot_sp(view), handler_sp};
	UWF_EACH(sp, sps, UWF_COUNT(sps))
		if (uwf_range_has(growth, addr) && uwf_range_has(growth, *sp) &&
		    addr >= uwf_page_floor(*sp))
			return UWF_MAP_READ | UWF_MAP_WRITE | UWF_PAGE_EXISTS;
	return 0;
}

int uwf_page_test(enum uwf_page_test test, uint32_t flags)
{
	if (test == UWF_TEST_REMOTE_READ)
		return flags & UWF_MAP_READ ? 0 : EFAULT;
	if (!flags)
		return ENOMEM;
	if (test == UWF_TEST_MAPPING || flags & UWF_MAP_READ)
		return 0;
	return uwf_listed_flags(flags) & UWF_MAP_READ ? EFAULT : EINVAL;
}

bool uwf_page_is_resident(uint32_t flags)
{
	return flags & UWF_MAP_ACCESS;
}

void uwf_page_correct_fault(uint32_t flags, struct uwf_fault *fault)
{
	if (fault->signal != SIGSEGV || !fault->has_addr ||
	    (fault->code != SEGV_MAPERR && fault->code != SEGV_ACCERR) ||
	    flags & (UWF_MAP_READ | UWF_MAP_WRITE))
		return;
	if (flags & UWF_MAP_PAST_END) {
		fault->signal = SIGBUS;
		fault->code = BUS_ADRERR;
	} else if (flags & UWF_MAP_EXEC) {
		fault->code = SEGV_PKUERR;
	} else {
		fault->code = flags && !(flags & UWF_MAP_GUARD) ? SEGV_ACCERR : SEGV_MAPERR;
	}
}
