BENCHES += bench-plan

.PHONY: bench-plan
bench-plan: $(BUILD)/cgperf ## the time that planning top-down takes
	@$(BENCH_PYTHON) tests/bench/plan.py "$$(scripts/kernel-source)/tools/perf/pmu-events/arch"
