TEST_PROGRAMS += $(BUILD)/tests/programs/miswritten

$(BUILD)/tests/programs/miswritten: tests/programs/causes/miswritten.S
	@mkdir -p $(@D)
	$(TEST_COMPILE) -Wl,-z,now $< -o $@
