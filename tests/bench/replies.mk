BENCHES += bench-replies

.PHONY: bench-replies
bench-replies: $(BUILD)/cgperf ## what measuring lost time takes from a Redis client and server
	@$(BENCH_PYTHON) tests/bench/replies.py $(BENCH_FLAGS)
