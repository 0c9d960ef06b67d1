/** A Linux minidump: its threads, modules and memory, which all point into the file's bytes. */
#pragma once

#include "base/error.h"
#include "core/arch/arch.h"
#include "core/memory.h"

struct uwf_minidump_thread {
	uint32_t tid;
	/** 0 if unknown. */
	uint64_t thread_pointer;
	struct uwf_range stack;
	/** For a thread that has an exception, the context that the signal interrupted. */
	struct uwf_reader context;
	/** Empty if it has none. */
	struct uwf_reader exception;
};

struct uwf_minidump_module {
	/** lldb gives only the size of the first segment. */
	struct uwf_range range;
	/** Crashpad gives a library's soname, and no folder. */
	char *name;
	/** In hex. May be empty. */
	char *build_id;
};

struct uwf_minidump {
	struct uwf_reader file;
	const struct uwf_arch *arch;
	/** 0 if unknown. */
	uint32_t pid;
	/** Those with an exception come first. */
	struct uwf_minidump_thread *threads;
	/** Sorted by address. */
	struct uwf_minidump_module *modules;
	size_t thread_count, module_count;
	struct uwf_memory memory;
	/** The text of /proc/PID/maps. May be empty. */
	struct uwf_reader maps;
	/** Tells this dump from others. */
	uint64_t run;
	/** How many streams, contexts and pieces of memory are not whole. */
	uint64_t damaged_count;
};

/** @file is borrowed. Needs uwf_minidump_deinit() even after an error. */
UWF_CHECKED struct uwf_error *uwf_minidump_init(struct uwf_minidump *dump, struct uwf_reader file);
void uwf_minidump_deinit(struct uwf_minidump *dump);

/** Returns how many bytes from @addr on it could read. */
size_t uwf_minidump_read(const struct uwf_minidump *dump, uint64_t addr, uint8_t *buf, size_t size);

#define UWF_MINIDUMP_COPY_HINT "Copy the minidump again from where it was written."
