$(BUILD)/tests/plugins/planted_decoder.so: examples/decoder_target.c

# The library comes before the source on the command line.
ifeq ($(ARCH),x86_64)
$(BUILD)/tests/programs/pt_branches: TEST_COMPILE += -Wl,--no-as-needed -lipt
endif
