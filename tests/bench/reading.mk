BENCHES += bench-reading

.PHONY: bench-reading
bench-reading: $(BUILD)/cgperf ## how long a reading keeps interrupts off
	@$(BENCH_PYTHON) tests/bench/reading.py
