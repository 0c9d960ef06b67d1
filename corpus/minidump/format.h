/** The numbers of the minidump format, as Breakpad extends it for Linux. All is little-endian. */
#pragma once

#define UWF_MINIDUMP_MAGIC "MDMP"
/** Starts a module's CodeView record where the rest of that is a build-id. */
#define UWF_MINIDUMP_BUILD_ID_MAGIC "LEpB"
/** The exception code of a dump that was asked for, and follows no signal. */
#define UWF_MINIDUMP_NO_SIGNAL UINT32_MAX

enum uwf_minidump_stream {
	UWF_MINIDUMP_THREADS = 3,
	UWF_MINIDUMP_MODULES = 4,
	UWF_MINIDUMP_MEMORY = 5,
	UWF_MINIDUMP_EXCEPTION = 6,
	UWF_MINIDUMP_SYSTEM = 7,
	UWF_MINIDUMP_MEMORY64 = 9,
	UWF_MINIDUMP_MISC = 15,
	UWF_MINIDUMP_PROC_STATUS = 0x47670004,
	UWF_MINIDUMP_PROC_MAPS = 0x47670009,
};

enum {
	UWF_MINIDUMP_VERSION = 0xa793,
	UWF_MINIDUMP_LINUX = 0x8201,
	UWF_MINIDUMP_ANDROID = 0x8203,
	UWF_MINIDUMP_AMD64 = 9,
	UWF_MINIDUMP_ARM64 = 12,
	/** Breakpad's own number, from before Windows had one. */
	UWF_MINIDUMP_OLD_ARM64 = 0x8003,
};

/** Sizes and offsets. A location is a u32 size and a u32 file offset. */
enum {
	UWF_MINIDUMP_HEADER_SIZE = 32,
	UWF_MINIDUMP_HEADER_COUNT = 8,
	UWF_MINIDUMP_HEADER_DIRECTORY = 12,
	/** A u32 type and a location. */
	UWF_MINIDUMP_ENTRY_SIZE = 12,
	/** A u64 address and a location. */
	UWF_MINIDUMP_RANGE_SIZE = 16,

	UWF_MINIDUMP_SYSTEM_SIZE = 56,
	UWF_MINIDUMP_SYSTEM_PLATFORM = 20,
	UWF_MINIDUMP_SYSTEM_VERSION_TEXT = 24,

	UWF_MINIDUMP_MISC_SIZE = 24,
	/** Bit 0 says that the pid is there. */
	UWF_MINIDUMP_MISC_FLAGS = 4,
	UWF_MINIDUMP_MISC_PID = 8,

	UWF_MINIDUMP_THREAD_SIZE = 48,
	/** Windows' TEB. Crashpad gives the thread pointer there. */
	UWF_MINIDUMP_THREAD_POINTER = 16,
	UWF_MINIDUMP_THREAD_STACK = 24,
	UWF_MINIDUMP_THREAD_CONTEXT = 40,

	UWF_MINIDUMP_MODULE_SIZE = 108,
	UWF_MINIDUMP_MODULE_SPAN = 8,
	UWF_MINIDUMP_MODULE_NAME = 20,
	UWF_MINIDUMP_MODULE_CODEVIEW = 76,

	UWF_MINIDUMP_EXCEPTION_SIZE = 168,
	UWF_MINIDUMP_EXCEPTION_SIGNAL = 8,
	UWF_MINIDUMP_EXCEPTION_CODE = 12,
	UWF_MINIDUMP_EXCEPTION_ADDR = 24,
	UWF_MINIDUMP_EXCEPTION_CONTEXT = 160,
};

/** Offsets in a siginfo_t. */
enum { UWF_MINIDUMP_SIGINFO_CODE = 8, UWF_MINIDUMP_SIGINFO_ADDR = 16 };
