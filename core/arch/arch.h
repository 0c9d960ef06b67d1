/** The recorded architecture, as data. */
#pragma once

#include "base/bytes.h"
#include "base/range.h"
#include "base/reader.h"

enum { UWF_REG_MAX = 40, UWF_SIGINFO_SIZE = 128, UWF_XSTATE_MAX_SIZE = 1 << 20 };
enum { UWF_MORE_NOTE_COUNT = 2 };

/** Indexed as the architecture's `reg_names`. An unknown register's value is 0. */
struct uwf_regs {
	uint64_t known;
	uint64_t value[UWF_REG_MAX];
};

/** What the kernel pushed to call a signal handler. */
struct uwf_signal_frame {
	struct uwf_regs regs;
	/** The thread's sigaltstack(). Empty if it had none. */
	struct uwf_range signal_stack;
	/** The extended state, within the bytes that the frame was parsed from. */
	struct uwf_reader xstate;
	/** Where the frame says that is. */
	uint64_t xstate_addr;
};

struct uwf_arch {
	const char *name;
	/** ELF's e_machine, which is also what files store. */
	uint16_t machine;
	/** The first `dwarf_reg_count` are in DWARF order. Stored files fix this order. */
	const char *const *reg_names;
	unsigned reg_count, dwarf_reg_count;
	unsigned pc_reg, sp_reg, fp_reg, thread_pointer_reg;
	/** Where a signal frame holds the address of the last page fault. */
	unsigned fault_addr_reg;
	/** The bytes below sp that a function may use, and a signal leaves alone. */
	uint64_t red_zone_size;
	/** The ELF note, and ptrace register set, that holds the extended state. */
	uint32_t xstate_note;
	/** No process has an address from here up. */
	uint64_t user_end_addr;
	/** The bits of an address that a load ignores. */
	uint64_t tag_mask;
	/** The bits of a return address that may hold its signature. */
	uint64_t signature_mask;
	/** What a call pushes. 0 where it leaves the return address in a register. */
	uint64_t call_push_size;
	/** The DWARF column of the return address, which is that register where there is one. */
	unsigned return_column;
	/** A mask of the callee-saved registers, without sp. */
	uint64_t preserved_regs;
	/** The instruction that makes a system call, and where it takes the call's number from. */
	const char *syscall;
	size_t syscall_size;
	unsigned syscall_number_reg;
	/** The instruction with which a debugger stops a thread. */
	const char *breakpoint;
	size_t breakpoint_size;
	/** Other notes and register sets that tell of a thread, for `take_note`. 0 is none. */
	uint32_t more_notes[UWF_MORE_NOTE_COUNT];

	/** Reads the kernel's `user_regs_struct`, as ptrace, cores and rr hold it. */
	bool (*parse_user_regs)(struct uwf_reader bytes, struct uwf_regs *regs_out);

	/**
	 * Recognizes a signal frame at the start of @bytes, which were at @addr: where sp points
	 * when a handler starts. Strict enough to be tried on every word of a stack.
	 */
	bool (*parse_signal_frame)(struct uwf_reader bytes, uint64_t addr,
				   struct uwf_signal_frame *frame_out);

	/** Reads @bytes as such a frame, whatever they hold. */
	void (*read_signal_frame)(struct uwf_reader bytes, struct uwf_signal_frame *frame_out);
	/** A mask of the registers that sigreturn restores from the frame. */
	uint64_t restored_regs;

	/** Appends the canonical form of extended state, with no leftovers in its unused parts. */
	void (*clean_xstate)(struct uwf_reader xstate, struct uwf_bytes *out);

	/** Adds what one of `more_notes` tells. @xstate is in canonical form. */
	void (*take_note)(uint32_t type, struct uwf_reader body, struct uwf_regs *regs,
			  struct uwf_bytes *xstate);
};

extern const struct uwf_arch uwf_arch_x86_64, uwf_arch_aarch64;

const struct uwf_arch *uwf_arch_find(uint16_t machine);

/** That of the machine that this program was built for. */
const struct uwf_arch *uwf_arch_host(void);

/** Accepts the architecture's own names in any case, and `pc`, `sp`, `fp` and `lr`. */
bool uwf_arch_find_reg(const struct uwf_arch *arch, const char *name, unsigned *reg_out);

/** `pc`, `sp` or `fp` for those three, else the architecture's own name. */
const char *uwf_arch_reg_label(const struct uwf_arch *arch, unsigned reg);

static inline bool uwf_regs_has(const struct uwf_regs *regs, unsigned reg)
{
	return regs->known >> reg & 1;
}

static inline void uwf_regs_set(struct uwf_regs *regs, unsigned reg, uint64_t value)
{
	regs->known |= UINT64_C(1) << reg;
	regs->value[reg] = value;
}

void uwf_regs_encode(const struct uwf_regs *regs, struct uwf_bytes *out);
void uwf_regs_decode(struct uwf_reader *reader, const struct uwf_arch *arch, struct uwf_regs *regs);
