BASELINES := $(BUILD)/tests/bench/baselines
bench bench-long: $(BASELINES)/core_harness $(BASELINES)/blind_flips

$(BASELINES)/core_harness: tests/bench/baselines/core_harness.c
	@mkdir -p $(@D)
	$(CLANG) -O2 -g -fsanitize=fuzzer $< -ldw -lelf -o $@

$(BASELINES)/blind_flips: $(call worker_objects,tests/bench/baselines/blind_flips.c $(WORKER) \
		$(filter-out %/main.c,$(FUZZER)))
	@mkdir -p $(@D)
	$(LINK_WORKER) $(LIBFUZZER) -l:libstdc++.a -lm
