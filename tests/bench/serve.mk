BENCHES += bench-serve
SOAK_MINUTES ?= 20

.PHONY: bench-serve soak
bench-serve: $(BUILD)/cgperf $(BUILD)/tests/workloads/cgload
	@$(BENCH_PYTHON) tests/bench/serve.py

soak: $(BUILD)/cgperf $(BUILD)/tests/workloads/cgload ## keep serve busy for SOAK_MINUTES (20); needs root
	@$(BENCH_PYTHON) tests/bench/soak.py $(SOAK_MINUTES)
