$(BUILD)/tests/programs/walkers: TEST_COMPILE += -fno-omit-frame-pointer
