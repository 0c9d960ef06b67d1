#include "capture/rr/calls.h"

#include "core/arch/arch_aarch64.h"
#include "core/arch/arch_x86_64.h"

static const struct uwf_rr_abi abis[] = {
	{
		.arch = &uwf_arch_x86_64,
		.rr_arch = 1,
		.argument_regs = {UWF_RDI, UWF_RSI, UWF_RDX, UWF_R10},
		.result_reg = UWF_RAX,
		.numbers[UWF_RR_CALL_MMAP] = 9,
		.numbers[UWF_RR_CALL_BRK] = 12,
		.numbers[UWF_RR_CALL_MREMAP] = 25,
		.numbers[UWF_RR_CALL_SHMAT] = 30,
		.numbers[UWF_RR_CALL_MPROTECT] = 10,
		.numbers[UWF_RR_CALL_PKEY_MPROTECT] = 329,
		.numbers[UWF_RR_CALL_MUNMAP] = 11,
		.numbers[UWF_RR_CALL_SHMDT] = 67,
		.numbers[UWF_RR_CALL_SIGALTSTACK] = 131,
		.numbers[UWF_RR_CALL_SIGACTION] = 13,
	},
	{
		.arch = &uwf_arch_aarch64,
		.rr_arch = 2,
		.regs_size = (UWF_AARCH64_PSTATE + 1) * UWF_WORD_SIZE,
		.argument_regs = {0, 1, 2, 3},
		.result_reg = UWF_AARCH64_X0,
		.numbers[UWF_RR_CALL_MMAP] = 222,
		.numbers[UWF_RR_CALL_BRK] = 214,
		.numbers[UWF_RR_CALL_MREMAP] = 216,
		.numbers[UWF_RR_CALL_SHMAT] = 196,
		.numbers[UWF_RR_CALL_MPROTECT] = 226,
		.numbers[UWF_RR_CALL_PKEY_MPROTECT] = 288,
		.numbers[UWF_RR_CALL_MUNMAP] = 215,
		.numbers[UWF_RR_CALL_SHMDT] = 197,
		.numbers[UWF_RR_CALL_SIGALTSTACK] = 132,
		.numbers[UWF_RR_CALL_SIGACTION] = 134,
	},
};

const struct uwf_rr_abi *uwf_rr_abi_find(uint64_t rr_arch)
{
	return UWF_FIND(item, abis, UWF_COUNT(abis), item->rr_arch == rr_arch);
}

struct uwf_rr_call uwf_rr_call_decode(const struct uwf_rr_abi *abi, uint64_t number,
				      const struct uwf_regs *regs)
{
	struct uwf_rr_call call = {.result = regs->value[abi->result_reg]};
	for (unsigned kind = UWF_RR_CALL_OTHER + 1; kind < UWF_RR_CALL_KIND_COUNT; kind++)
		if (abi->numbers[kind] == number)
			call.kind = kind;
	for (size_t i = 0; i < UWF_RR_CALL_ARGUMENT_COUNT; i++)
		call.arguments[i] = regs->value[abi->argument_regs[i]];
	return call;
}

bool uwf_rr_buffer_has_call(const struct uwf_rr_abi *abi, struct uwf_rr_stream *data, uint64_t size,
			    enum uwf_rr_call_kind kind)
{
	// rr's `struct syscallbuf_record`. The header before the records differs between versions,
	// but starts with their size.
	enum { RESULT = 0, NUMBER = 8, SIZE = 12, HEAD_SIZE = 16 };
	uint64_t end = uwf_rr_stream_offset(data) + size;
	uint8_t head[HEAD_SIZE];
	if (size < HEAD_SIZE || !uwf_rr_stream_read(data, head, 4) ||
	    uwf_le_load(head, 4) > size - 4)
		return false;
	for (uint64_t off = end - uwf_le_load(head, 4); off < end && end - off >= HEAD_SIZE;) {
		if (!uwf_rr_stream_seek(data, off) || !uwf_rr_stream_read(data, head, HEAD_SIZE))
			return false;
		if (uwf_le_load(head + NUMBER, 2) == abi->numbers[kind] &&
		    !uwf_le_load(head + RESULT, 8))
			return true;
		off += (uwf_max(uwf_le_load(head + SIZE, 4), HEAD_SIZE) + 7) & ~UINT64_C(7);
	}
	return false;
}
