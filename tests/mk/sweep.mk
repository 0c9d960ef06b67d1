TEST_PROGRAMS += $(BUILD)/tests/programs/swept $(BUILD)/tests/programs/libswept.so $(BUILD)/tests/programs/libsampler.so

$(BUILD)/tests/programs/swept: $(addprefix tests/programs/sweep/,tables.S swept.c macros.inc)
	@mkdir -p $(@D)
	$(TEST_COMPILE) -Wl,-z,now $(filter-out %.inc,$^) -o $@

$(BUILD)/tests/programs/libswept.so: tests/programs/sweep/tables.S
	@mkdir -p $(@D)
	$(TEST_COMPILE) -DLIBRARY -shared $< -o $@

$(BUILD)/tests/programs/libsampler.so: tests/programs/sweep/sampler.c
	@mkdir -p $(@D)
	$(TEST_COMPILE) -shared -fPIC $< -o $@
