# On another host, the parts that run under qemu-user: a worker, its native targets, and what
# records a program. Without a cross compiler they are left out.

AARCH64_CC ?= aarch64-linux-gnu-gcc
AARCH64_CFLAGS ?= -O2 -g
AARCH64_HELPERS := $(BUILD)/lib/unwindfuzz/aarch64
AARCH64_COMPILE = $(AARCH64_CC) $(LANGUAGE) $(WARNINGS) $(AARCH64_CFLAGS)

ifneq ($(ARCH),aarch64)
# The compiler alone is not enough: Debian only recommends its C library.
HAS_AARCH64_CC := $(filter /%,$(shell $(AARCH64_CC) -print-file-name=libc.so 2>/dev/null))
endif

ifdef HAS_AARCH64_CC
# Debian has the two libunwinds only as arm64 packages: in the root, or unpacked in this folder.
AARCH64_SYSROOT ?= $(QEMU_LD_PREFIX)
AARCH64_LIBRARIES = $(AARCH64_SYSROOT)/usr/lib/aarch64-linux-gnu
AARCH64_HEADERS = $(AARCH64_SYSROOT)/usr/include/aarch64-linux-gnu
AARCH64_TARGETS := libgcc $(if $(wildcard $(AARCH64_LIBRARIES)/libunwind.so.1),llvm-libunwind) \
	$(if $(wildcard $(AARCH64_HEADERS)/libunwind.h),libunwind libunwind-backtrace)
AARCH64_WORKER := $(LIBC_ONLY) $(filter-out %_x86_64.c,$(call all_sources,replay/worker))
AARCH64_GUEST := capture/emulated/guest

all: $(addprefix $(AARCH64_HELPERS)/,worker agent.so launcher $(AARCH64_TARGETS:=.so)) \
	$(addprefix $(BUILD)/examples/aarch64/,profiler pprof_handler.so pprof_handler-guarded.so)

$(BUILD)/obj-aarch64/%.o: %.c
	@mkdir -p $(@D)
	$(AARCH64_COMPILE) -U_FORTIFY_SOURCE -fPIE -MMD -MP -c $< -o $@

$(AARCH64_HELPERS)/worker: $(AARCH64_WORKER:%.c=$(BUILD)/obj-aarch64/%.o) replay/worker/exports.list
	@mkdir -p $(@D)
	$(AARCH64_CC) -pie -static-libgcc -Wl,-z,now -Wl,--dynamic-list=replay/worker/exports.list \
		$(filter %.o,$^) -o $@

$(AARCH64_TARGETS:%=$(AARCH64_HELPERS)/%.so): $(AARCH64_HELPERS)/%.so: replay/targets/%.c include/unwindfuzz.h
	@mkdir -p $(@D)
	$(AARCH64_COMPILE) -shared -fPIC -Wl,-z,now $< $(if $(filter-out libgcc,$*), \
		-idirafter $(AARCH64_HEADERS) $(TARGET_LIBS_$*:-l:%=$(AARCH64_LIBRARIES)/%),-lgcc_s) -o $@

$(AARCH64_HELPERS)/agent.so: $(AARCH64_GUEST)/agent_aarch64.c capture/emulated/report.h
	@mkdir -p $(@D)
	$(AARCH64_COMPILE) -shared -fPIC -Wl,-z,now $< -o $@

$(AARCH64_HELPERS)/launcher: $(AARCH64_GUEST)/launcher_aarch64.c capture/emulated/report.h
	@mkdir -p $(@D)
	$(AARCH64_COMPILE) -pie -fPIE $< -o $@

$(BUILD)/examples/aarch64/profiler: examples/profiler.c
	@mkdir -p $(@D)
	$(AARCH64_COMPILE) -rdynamic $< -o $@

$(BUILD)/examples/aarch64/pprof_handler.so $(BUILD)/examples/aarch64/pprof_handler-guarded.so: \
		examples/aarch64/pprof_handler.c include/unwindfuzz.h
	@mkdir -p $(@D)
	$(AARCH64_COMPILE) $(if $(findstring guarded,$(@F)),-DGUARDED) -shared -fPIC $< -o $@
endif
