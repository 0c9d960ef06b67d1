/** The system calls in an rr trace that bear on a snapshot, for each architecture. */
#pragma once

#include "capture/rr/stream.h"
#include "core/arch/arch.h"

enum uwf_rr_call_kind {
	UWF_RR_CALL_OTHER,
	UWF_RR_CALL_MMAP,
	UWF_RR_CALL_BRK,
	UWF_RR_CALL_MREMAP,
	UWF_RR_CALL_SHMAT,
	UWF_RR_CALL_MPROTECT,
	UWF_RR_CALL_PKEY_MPROTECT,
	UWF_RR_CALL_MUNMAP,
	UWF_RR_CALL_SHMDT,
	UWF_RR_CALL_SIGALTSTACK,
	UWF_RR_CALL_SIGACTION,
	UWF_RR_CALL_KIND_COUNT,
};

enum { UWF_RR_CALL_ARGUMENT_COUNT = 4 };

struct uwf_rr_abi {
	const struct uwf_arch *arch;
	/** rr's number for it. */
	uint16_t rr_arch;
	/** If not 0, what follows this much of an event's registers is rr's own. */
	size_t regs_size;
	unsigned argument_regs[UWF_RR_CALL_ARGUMENT_COUNT], result_reg;
	uint32_t numbers[UWF_RR_CALL_KIND_COUNT];
};

struct uwf_rr_call {
	enum uwf_rr_call_kind kind;
	/** The result has a meaning only at the call's exit. */
	uint64_t arguments[UWF_RR_CALL_ARGUMENT_COUNT], result;
};

const struct uwf_rr_abi *uwf_rr_abi_find(uint64_t rr_arch);

struct uwf_rr_call uwf_rr_call_decode(const struct uwf_rr_abi *abi, uint64_t number,
				      const struct uwf_regs *regs);

/** Reads from @data up to @size bytes of a syscall buffer. Did a call of @kind succeed in it? */
bool uwf_rr_buffer_has_call(const struct uwf_rr_abi *abi, struct uwf_rr_stream *data, uint64_t size,
			    enum uwf_rr_call_kind kind);

/** Whether it maps memory at the program's request. What other calls map is rr's own. */
static inline bool uwf_rr_call_maps(const struct uwf_rr_call *call)
{
	return call->kind >= UWF_RR_CALL_MMAP && call->kind <= UWF_RR_CALL_SHMAT;
}
