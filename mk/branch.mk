# Branch traces. Debian has libipt only for x86.
ifeq ($(ARCH),x86_64)
LIBS += -lipt
TARGET_LIBS_libipt := -lipt
endif

all: $(HELPERS)/branch-trace.so

# The one bundled target that is built from core/, since that is where the code under test is.
DECODER := replay/own_target/branch-trace.c base/alloc.c base/bytes.c \
	$(addprefix core/branch/,branch.c names.c perf/flags.c perf/line.c perf/parser.c) \
	$(wildcard core/branch/spans/*.c)

$(BUILD)/obj-shared/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(WORKER_CHECKS) -fPIC -fvisibility=hidden -c $< -o $@

$(HELPERS)/branch-trace.so: $(patsubst %.c,$(BUILD)/obj-shared/%.o,$(DECODER))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-z,now $^ -o $@
