BENCHES += bench-query

.PHONY: bench-query
bench-query: $(BENCH_NEEDS) ## a query to a collector with 10,000 cgroups and a full history
	@$(BENCH_PYTHON) tests/bench/query.py
