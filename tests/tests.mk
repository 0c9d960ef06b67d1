# Tests, benchmarks and checks. The top Makefile includes this, and it includes tests/mk/*.mk.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/*.c))
PLAIN_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c tests/bench/*.c))
TEST_PLUGINS := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/plugins/*.c))
TEST_COMPILE = $(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude -Wall -Wextra -O2 -g

# One program, linked in each of the ways that change how its unwind tables are found.
TEST_PROGRAMS := $(PLAIN_PROGRAMS) $(addprefix $(BUILD)/tests/programs/witness-,static no-pie)

-include $(wildcard tests/mk/*.mk)

.PHONY: test test-build test-sanitize test-long bench bench-long lint format
test-build: all $(UNIT_TESTS) $(TEST_PROGRAMS) $(TEST_PLUGINS)

$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $(BUILD)/obj/tests/unit/sample.o \
		$(BUILD)/libunwindfuzz.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CHECKS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

$(BUILD)/tests/programs/witness-%: tests/programs/witness.c
	@mkdir -p $(@D)
	$(TEST_COMPILE) -$* $< -o $@

$(PLAIN_PROGRAMS): $(BUILD)/%: %.c
	@mkdir -p $(@D)
	$(TEST_COMPILE) $< -o $@

$(BUILD)/tests/plugins/%.so: tests/plugins/%.c include/unwindfuzz.h
	@mkdir -p $(@D)
	$(TEST_COMPILE) -shared -fPIC $< -o $@

# `make test ONLY=pattern` runs the tests whose "file:name" matches.
# With TEST_TIMES=FILE, it appends there the wall, user and system time of each.
test: test-build
	tests/run $(BUILD) '$(ONLY)' $(UNIT_TESTS) tests/cli/*.sh

test-sanitize:
	$(MAKE) BUILD=$(BUILD)-sanitize SANITIZE=1 test

test-long: test-build
	TEST_SECONDS=3600 tests/run $(BUILD) '$(ONLY)' tests/long/*.sh

bench: test-build
	tests/bench/run $(BUILD) '$(ONLY)' tests/bench/*.sh

bench-long: test-build
	tests/bench/run $(BUILD) '$(ONLY)' tests/bench/long/*.sh

C_FILES = $(shell find $(FOLDERS) examples include tests -name '*.[ch]')
SHELL_FILES = $(wildcard survey/*.sh survey/*/*.sh tests/*.sh tests/*/*.sh tests/*/*/*.sh) \
	$(shell grep -rlE '^.!/bin/(ba)?sh' .ci examples scripts survey tests)
TIDY_STAMPS = $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out $(OTHER_HOSTS),$(filter %.c,$(C_FILES))))

# How far the static analyzer explores each function. Its own default, 225000, takes ten times as long.
ANALYZER_NODES ?= 8000
# clang-tidy also gives clang's own warnings, which spares a second build of the product.
$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(LANGUAGE) $(if $(filter tests/%,$<),,$(WARNINGS)) \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES) 2>&1 >$@.log | sed '/warnings* generated/d'
	@! grep . $@.log
	@touch $@

lint: $(TIDY_STAMPS)
	clang-format --dry-run -Werror $(C_FILES)
	shellcheck -x $(sort $(SHELL_FILES))
	scripts/check-includes

format:
	clang-format -i $(C_FILES)
