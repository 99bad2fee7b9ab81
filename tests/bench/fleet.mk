BENCHES += bench-fleet

.PHONY: bench-fleet
bench-fleet: $(BENCH_NEEDS) ## Prometheus with 200 nodes of 100 containers, and the pod on a saturated node
	@$(BENCH_PYTHON) tests/bench/fleet.py $(BENCH_FLAGS)
