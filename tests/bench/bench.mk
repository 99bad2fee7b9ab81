# A benchmark is a target bench-NAME in tests/bench/NAME.mk, which adds it to BENCHES. It prints
# its figures beside their targets, and fails if it misses one.

# Starts a driver that uses harness.py; its target should depend on $(BENCH_NEEDS).
BENCH_PYTHON = CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B
BENCH_NEEDS = $(BUILD)/cgperf $(BUILD)/tests/workloads/cgload

.PHONY: bench
bench: ## every benchmark, one at a time; needs root and an idle machine
	@scripts/install-packages build $(basename $(notdir $(wildcard scripts/packages/bench*.txt)))
	@$(SUBMAKE) all
	@failed=; for bench in $(BENCHES); do \
		printf '\n== %s\n' $$bench; \
		$(SUBMAKE) $$bench || failed="$$failed $$bench"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed, or missed a target:$$failed"; exit 1; }

$(BUILD)/tests/bench/floor $(BUILD)/tests/bench/wide: $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRARY) $(LDLIBS)
