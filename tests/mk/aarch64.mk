ifdef HAS_AARCH64_CC
AARCH64_TESTS := $(BUILD)/tests/aarch64
AARCH64_TEST_COMPILE = $(AARCH64_CC) -std=gnu11 -D_GNU_SOURCE -Iinclude -Wall -Wextra -O2
TEST_PROGRAMS += $(addprefix $(AARCH64_TESTS)/,witness witness-signed witness-static forger handlers.so swept)

WITNESS_FLAGS-signed := -mbranch-protection=standard
WITNESS_FLAGS-static := -static
$(addprefix $(AARCH64_TESTS)/,witness witness-signed witness-static): tests/programs/witness.c
	@mkdir -p $(@D)
	$(AARCH64_TEST_COMPILE) $(WITNESS_FLAGS$(patsubst witness%,%,$(@F))) $< -o $@

$(AARCH64_TESTS)/forger: $(wildcard tests/aarch64/forge*)
	@mkdir -p $(@D)
	$(AARCH64_TEST_COMPILE) -mbranch-protection=pac-ret $(filter %.c,$^) -o $@

$(AARCH64_TESTS)/handlers.so: tests/aarch64/handlers_aarch64.c
	@mkdir -p $(@D)
	$(AARCH64_TEST_COMPILE) -Wno-unused-parameter -shared -fPIC $< -o $@

$(AARCH64_TESTS)/swept: tests/aarch64/swept_aarch64.c
	@mkdir -p $(@D)
	$(AARCH64_TEST_COMPILE) -mbranch-protection=standard -mno-outline-atomics $< -o $@

.PHONY: test-aarch64-system
test-aarch64-system: test-build
	TEST_SECONDS=3600 tests/run $(BUILD) '' tests/aarch64/system.sh

# All that an aarch64 host would build, and that is not cross-built anyway, must at least compile.
# The libraries' headers are this host's. tests/long/aarch64.sh links it all as well.
AARCH64_UNBUILT := $(filter-out %_x86_64.c core/% replay/worker/% replay/targets/% capture/emulated/guest/% \
	report/reproducer/%,$(call all_sources,$(FOLDERS)))
.PHONY: lint-aarch64
lint: lint-aarch64
lint-aarch64:
	$(AARCH64_CC) $(LANGUAGE) $(WARNINGS) -Werror -fsyntax-only -idirafter /usr/include \
		-idirafter /usr/include/$(ARCH)-linux-gnu $(AARCH64_UNBUILT)
endif

.PHONY: clean-aarch64
clean: clean-aarch64
clean-aarch64:
	rm -rf $(BUILD)-aarch64
