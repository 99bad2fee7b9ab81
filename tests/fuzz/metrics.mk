# This target compiles formulas as the unit tests do.
$(BUILD)/tests/fuzz/fuzz_metrics: $(BUILD)/obj/tests/fuzz/fuzz_metrics.o \
		$(BUILD)/obj/tests/unit/formula.o $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) -fsanitize=fuzzer $(LDLIBS)
