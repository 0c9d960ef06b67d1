# What `unwindfuzz harness` links with the user's compiler and libFuzzer: see docs/guide/oss-fuzz.md.
# It is never instrumented, since it runs the target on stacks and at addresses of its own choosing.

OBJCOPY ?= objcopy
HARNESS_RENAMES := main=uwf_engine_main LLVMFuzzerRunDriver=uwf_harness_take_test \
	__asan_on_error=uwf_worker_on_asan_error sigaction=uwf_harness_sigaction

.PHONY: harness-tools
all: harness-tools
harness-tools: $(BUILD)/unwindfuzz $(HELPERS)/harness.o $(HELPERS)/harness.list

$(BUILD)/obj-worker/engine.o: $(call worker_objects,$(WORKER) $(FUZZER)) \
		mk/harness.mk
	$(LD) -r $(filter %.o,$^) -o $@
	$(OBJCOPY) $(addprefix --redefine-sym ,$(HARNESS_RENAMES)) $@

# Without debug sections, which a linker of another age may not read.
$(HELPERS)/harness.o: $(BUILD)/obj-worker/engine.o $(call worker_objects,$(call sources,fuzz/harness/runtime))
	@mkdir -p $(@D)
	$(LD) -r --strip-debug $^ -o $@

$(HELPERS)/harness.list: replay/worker/exports.list
	@mkdir -p $(@D)
	cp $< $@
