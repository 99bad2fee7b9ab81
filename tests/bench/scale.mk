BENCHES += bench-scale

.PHONY: bench-scale
bench-scale: $(BENCH_NEEDS) $(BUILD)/tests/bench/wide ## start-up, CPU and memory with 10,000 cgroups
	@$(BUILD)/tests/bench/wide
	@$(BENCH_PYTHON) tests/bench/scale.py $(BENCH_FLAGS)

$(BUILD)/tests/bench/wide: $(BUILD)/obj/tests/unit/script.o
