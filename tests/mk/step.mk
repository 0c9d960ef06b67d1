TEST_PROGRAMS += $(BUILD)/tests/programs/thrower

# Bound at the start, so that stepping does not spend its time in the dynamic loader.
$(BUILD)/tests/programs/thrower: tests/programs/thrower.cc
	@mkdir -p $(@D)
	$(CXX) -Wall -Wextra -O2 -g -Wl,-z,now $< -o $@
