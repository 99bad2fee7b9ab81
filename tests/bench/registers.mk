BENCHES += bench-registers

.PHONY: bench-registers
bench-registers: $(BUILD)/cgperf ## accesses to a modelled PMU's registers for each context switch
	@scripts/install-packages vm
	@$(SUBMAKE) guest-programs $(BUILD)/tests/vm/pmu/model.so
	@$(BENCH_PYTHON) tests/bench/registers.py
