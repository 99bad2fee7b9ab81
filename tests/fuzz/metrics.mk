$(BUILD)/tests/fuzz/fuzz_metrics: $(BUILD)/obj/tests/unit/formula.o
