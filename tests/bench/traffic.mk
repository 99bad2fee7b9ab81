BENCHES += bench-traffic

.PHONY: bench-traffic
bench-traffic: $(BENCH_NEEDS) $(BUILD)/tests/workloads/cgtaken ## what serve takes from small packets and small reads
	@$(BENCH_PYTHON) tests/bench/traffic.py $(BENCH_FLAGS)
