BENCHES += bench-top

.PHONY: bench-top
bench-top: $(BENCH_NEEDS)
	@$(BENCH_PYTHON) tests/bench/top.py
