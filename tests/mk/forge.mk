test-build: $(BUILD)/tests/forge/case_forger

$(BUILD)/tests/forge/case_forger: $(BUILD)/obj/tests/forge/case_forger.o $(BUILD)/libunwindfuzz.a
	@mkdir -p $(@D)
	$(if $(SANITIZE),$(CLANG),$(CC)) $(CFLAGS) $(CHECKS) $(LDFLAGS) $^ $(LIBS) -o $@
