# The fuzzer of the project's own parsers: see tests/parsers/. It is a part of the sanitized build.
ifdef SANITIZE
CHECKS += -fsanitize=fuzzer-no-link
$(BUILD)/obj/%.o $(BUILD)/tests/unit/% $(BUILD)/tests/parsers/%: private CC := $(CLANG)
$(PROGRAM): private CC := $(CLANG)

# An object that was built with other flags would give the fuzzer no coverage.
$(call objects,$(LIBRARY)): tests/mk/parsers.mk

WRAPPED := nettle_sha256_digest uwf_compress uwf_decompress BrotliDecoderDecompress \
	uwf_store_put_module uwf_module_read uwf_module_seal
$(BUILD)/tests/parsers/fuzzer: $(call objects,$(wildcard tests/parsers/*.c)) $(BUILD)/libunwindfuzz.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CHECKS) -fsanitize=fuzzer $(WRAPPED:%=-Wl,--wrap=%) $^ $(LIBS) -o $@

test-build: $(BUILD)/tests/parsers/fuzzer
endif

# `make fuzz-parsers PARSER_FLAGS=-max_total_time=300 ONLY=regex` runs them for longer.
PARSER_FLAGS ?= -runs=1000 -seed=1
.PHONY: fuzz-parsers
fuzz-parsers:
	$(MAKE) BUILD=$(BUILD)-sanitize SANITIZE=1 test-build
	tests/parsers/run $(BUILD)-sanitize '$(ONLY)' $(PARSER_FLAGS)
