BENCHES += bench-scale

.PHONY: bench-scale
bench-scale: $(BENCH_NEEDS) ## start-up, CPU and memory with 10,000 cgroups
	@$(BENCH_PYTHON) tests/bench/scale.py $(BENCH_FLAGS)
