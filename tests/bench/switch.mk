BENCHES += bench-switch

.PHONY: bench-switch
bench-switch: $(BENCH_NEEDS) $(BUILD)/tests/bench/floor $(BUILD)/obj/tests/bench/floor.bpf.o ## what counting adds to a context switch
	@$(BENCH_PYTHON) tests/bench/switch.py $(BENCH_FLAGS)
