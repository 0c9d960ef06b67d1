# Programs whose handlers are also run as plug-ins.
PROGRAM_PLUGINS := $(patsubst %,$(BUILD)/tests/programs/%.so,page_probes guarded_stacks own_handlers)
test-build: $(PROGRAM_PLUGINS)

$(PROGRAM_PLUGINS): $(BUILD)/%.so: %.c
	@mkdir -p $(@D)
	$(TEST_COMPILE) -shared -fPIC $< -o $@
