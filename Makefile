# `make` builds everything into build/. See README.md for the other goals.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang

# The rules below depend on what is installed, so `make deps GOAL` installs before it reads them.
# The tests' packages include a JVM and an ssh server, so only the goals that need them get them.
PACKAGE_LISTS := scripts/packages/product.txt \
	$(if $(filter test% bench% lint% format fuzz-parsers,$(MAKECMDGOALS)),scripts/packages/tests.txt) \
	$(if $(filter test-long,$(MAKECMDGOALS)),scripts/packages/long.txt)
ifneq ($(filter deps,$(MAKECMDGOALS)),)
ifeq ($(findstring n,$(firstword -$(MAKEFLAGS))),)
$(if $(shell scripts/install-deps $(PACKAGE_LISTS) >&2 || echo failed),$(error the packages could not be installed))
endif
endif

ARCH ?= $(shell uname -m)
PROGRAM := $(BUILD)/bin/unwindfuzz
HELPERS := $(BUILD)/lib/unwindfuzz/$(ARCH)

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wvla -Wstrict-prototypes -Wmissing-prototypes \
	-Wformat=2 $(if $(WERROR),-Werror)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -DUWF_VERSION='"$(VERSION)"' -I. -Iinclude
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LIBS := -ldw -lelf -ldebuginfod -lcapstone -lzstd -lbrotlidec -lnettle -ljansson -liberty

# With SANITIZE=1. A worker gets no ASan, whose shadow memory covers recorded addresses.
ifdef SANITIZE
WORKER_CHECKS := -fsanitize=undefined -fsanitize-undefined-trap-on-error
CHECKS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

# A file named for an architecture holds host code, unless it is in core/.
OTHER_HOSTS := $(addprefix %_,$(addsuffix .c,$(filter-out $(ARCH),x86_64 aarch64)))
all_sources = $(sort $(shell find $(1) -name '*.c'))
sources = $(filter-out $(OTHER_HOSTS),$(call all_sources,$(1)))

FOLDERS := base core verdict corpus process capture replay minimize fuzz report cli
# What a worker links. It needs no library but libc.
LIBC_ONLY := $(call all_sources,base core verdict) $(addprefix process/,child.c launch.c pin.c proc.c program.c watchdog.c) \
	replay/program_end.c replay/protocol.c
WORKER := $(LIBC_ONLY) $(filter-out %/main.c %/no_coverage.c,$(call sources,replay/worker))
FUZZER := fuzz/input.c fuzz/shared_state.c $(call sources,fuzz/engine fuzz/mutations)
# These are parts of other programs, or text that is built into this one.
SEPARATE := capture/emulated/guest/% replay/worker/% replay/targets/% replay/own_target/% fuzz/engine/% \
	fuzz/harness/runtime/% report/reproducer/%
LIBRARY := $(sort $(LIBC_ONLY) $(filter-out $(SEPARATE),$(call sources,$(filter-out cli,$(FOLDERS)))))
TARGETS := $(patsubst replay/targets/%.c,$(HELPERS)/%.so,$(wildcard replay/targets/*.c))
EXAMPLES := $(BUILD)/examples/profiler $(BUILD)/examples/planted_fault \
	$(patsubst examples/handlers/%.c,$(BUILD)/examples/%.so,$(wildcard examples/handlers/*.c))
# It works on an XSAVE area.
EXAMPLES := $(filter-out $(if $(filter aarch64,$(ARCH)),%/lost_vectors.so),$(EXAMPLES))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
worker_objects = $(patsubst %.c,$(BUILD)/obj-worker/%.o,$(1))

.PHONY: all clean deps demo
.DELETE_ON_ERROR:
.SECONDARY:
all: $(BUILD)/unwindfuzz $(HELPERS)/worker $(HELPERS)/fuzzer $(TARGETS) $(EXAMPLES)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(CHECKS) -c $< -o $@

# A fortified siglongjmp() refuses to leave the target's stack.
$(BUILD)/obj-worker/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(WORKER_CHECKS) -U_FORTIFY_SOURCE -fPIE -c $< -o $@

$(BUILD)/libunwindfuzz.a: $(call objects,$(LIBRARY))
	rm -f $@
	$(AR) rcs $@ $^

$(PROGRAM): $(call objects,$(call sources,cli)) $(BUILD)/libunwindfuzz.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CHECKS) $(LDFLAGS) $^ $(LIBS) -o $@

$(BUILD)/unwindfuzz: $(PROGRAM)
	ln -sf bin/unwindfuzz $@

# A worker has its own hidden copy of libgcc, so that the one under test serves only the target.
LINK_WORKER = $(CC) $(CFLAGS) $(LDFLAGS) -pie -static-libgcc -Wl,-z,now \
	-Wl,--dynamic-list=replay/worker/exports.list $(filter %.o,$^) -o $@
# Debian's runtimes have the architecture in their names. Fedora's are in a folder for each target.
clang_file = $(filter /%,$(shell $(CLANG) -print-file-name=$(1)))
LIBFUZZER = $(or $(call clang_file,libclang_rt.fuzzer_no_main-$(ARCH).a),$(call clang_file,libclang_rt.fuzzer_no_main.a))

$(HELPERS)/worker: $(call worker_objects,$(WORKER) replay/worker/main.c replay/worker/no_coverage.c) \
		replay/worker/exports.list
	@mkdir -p $(@D)
	$(LINK_WORKER)

$(HELPERS)/fuzzer: $(call worker_objects,$(WORKER) $(FUZZER)) \
		replay/worker/exports.list
	@mkdir -p $(@D)
	@test -f "$(LIBFUZZER)" || { echo "libFuzzer is missing: run 'make deps'" >&2; exit 1; }
	$(LINK_WORKER) $(LIBFUZZER) -l:libstdc++.a -lm

TARGET_LIBS_libgcc := -lgcc_s
TARGET_LIBS_libdw := -ldw -lelf
TARGET_LIBS_libunwind := -l:libunwind.so.8
TARGET_LIBS_libunwind-backtrace := -l:libunwind.so.8
TARGET_LIBS_llvm-libunwind := -l:libunwind.so.1
$(HELPERS)/%.so: replay/targets/%.c include/unwindfuzz.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC -Wl,-z,now \
		$< $(TARGET_LIBS_$*) -o $@

$(BUILD)/examples/%: examples/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -rdynamic $< -o $@

$(BUILD)/examples/%.so: examples/handlers/%.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(LDFLAGS) -shared -fPIC $< -o $@

# The files that UWF_EMBED builds into the program.
$(BUILD)/obj/cli/init.o: include/unwindfuzz.h $(wildcard examples/*_target.c)
$(BUILD)/obj/fuzz/hosts/package.o: scripts/hosts/pack scripts/hosts/shard
$(BUILD)/obj/report/html/page.o: report/html/page.css report/html/page.js
$(BUILD)/obj/report/reproducer.o: report/reproducer/template.c $(wildcard replay/targets/*.c)

deps:
	@:

demo: all
	examples/demo $(BUILD)

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize $(BUILD)-clang

include $(wildcard mk/*.mk)
include tests/tests.mk
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
