BENCHES += bench-profile

.PHONY: bench-profile
bench-profile: $(BUILD)/cgperf $(BUILD)/tests/workloads/hotspots-fp
	@$(BENCH_PYTHON) tests/bench/profile_cost.py
