/** What the kernel does when the process touches a page, or asks about one. */
#pragma once

#include "core/result.h"

/** Beside the enum uwf_mapping_flags of a page that the kernel has a mapping for. Never stored. */
enum { UWF_PAGE_EXISTS = 1 << 30 };

/**
 * The flags of the page at @addr, or 0 if there is no mapping. The main stack has grown as far as
 * the sp of @view, and @handler_sp.
 */
uint32_t uwf_page_flags(const struct uwf_snapshot *view, uint64_t addr, uint64_t handler_sp);

/** The system calls that test an address without an ordinary read of it. */
enum uwf_page_test {
	/** mincore(), msync(), munlock() and most of madvise(). A guard page passes. */
	UWF_TEST_MAPPING,
	/** MADV_POPULATE_READ */
	UWF_TEST_POPULATE,
	/** process_vm_readv() */
	UWF_TEST_REMOTE_READ,
};

/** 0, or the errno that @test gives for a page with these flags. */
int uwf_page_test(enum uwf_page_test test, uint32_t flags);

/** What mincore() says of it. A page that can be read is taken to be in memory. */
bool uwf_page_is_resident(uint32_t flags);

/** Gives a page fault in a stand-in for the process the signal and code of the real one. */
void uwf_page_correct_fault(uint32_t flags, struct uwf_fault *fault);

/** <sys/mman.h> has these only in newer versions of glibc. */
enum { UWF_MADV_POPULATE_READ = 22, UWF_MADV_GUARD_INSTALL = 102, UWF_MADV_GUARD_REMOVE = 103 };
