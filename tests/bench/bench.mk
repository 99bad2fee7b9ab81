# A benchmark is a target in BENCHES. It prints its figures beside their targets, and fails if it
# misses one.
BENCHES := bench-atop bench-history bench-off-cpu bench-plan bench-profile bench-query bench-scale bench-serve bench-switch bench-top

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

.PHONY: bench-off-cpu
bench-off-cpu: $(BENCH_NEEDS) $(BUILD)/tests/workloads/cgblock ## what profile --off-cpu adds to a context switch
	@$(BENCH_PYTHON) tests/bench/off_cpu.py $(BENCH_FLAGS)

ATOP_MINUTES ?= 20

.PHONY: bench-atop
bench-atop: $(BENCH_NEEDS) ## serve beside atop, both recording, for ATOP_MINUTES (20)
	@$(BENCH_PYTHON) tests/bench/atop.py $(ATOP_MINUTES)

.PHONY: bench-serve-v2
bench-serve-v2: ## the collector with cgroup v2's controllers, in a guest
	@scripts/install-packages build vm
	@$(SUBMAKE) $(BENCH_NEEDS)
	@$(BENCH_PYTHON) tests/bench/serve_v2.py 1

.PHONY: bench-history
bench-history: $(BUILD)/cgperf $(BUILD)/tests/bench/week ## the size of a recorded week, and queries of it
	@$(BENCH_PYTHON) tests/bench/history.py

$(BUILD)/tests/bench/week: $(addprefix $(BUILD)/obj/tests/,bench/week.o unit/recording.o unit/script.o) $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) $(LDLIBS)

.PHONY: bench-plan
bench-plan: $(BUILD)/cgperf ## the time that planning top-down takes
	@$(BENCH_PYTHON) tests/bench/plan.py "$$(scripts/kernel-source)/tools/perf/pmu-events/arch"

.PHONY: bench-profile
bench-profile: $(BUILD)/cgperf $(BUILD)/tests/workloads/hotspots-fp ## what profile costs, beside perf
	@$(BENCH_PYTHON) tests/bench/profile_cost.py

.PHONY: bench-query
bench-query: $(BENCH_NEEDS) ## a query to a collector with 10,000 cgroups and a full history
	@$(BENCH_PYTHON) tests/bench/query.py

.PHONY: bench-scale
bench-scale: $(BENCH_NEEDS) $(BUILD)/tests/bench/wide ## start-up, CPU and memory with 10,000 cgroups
	@$(BUILD)/tests/bench/wide
	@$(BENCH_PYTHON) tests/bench/scale.py $(BENCH_FLAGS)

$(BUILD)/tests/bench/wide: $(BUILD)/obj/tests/unit/script.o

SOAK_MINUTES ?= 20

.PHONY: bench-serve soak
bench-serve: $(BENCH_NEEDS) ## the collector's CPU, memory and page with 1,000 containers
	@$(BENCH_PYTHON) tests/bench/serve.py

soak: $(BUILD)/cgperf $(BUILD)/tests/workloads/cgload ## keep serve busy for SOAK_MINUTES (20); needs root
	@$(BENCH_PYTHON) tests/bench/soak.py $(SOAK_MINUTES)

.PHONY: bench-switch
bench-switch: $(BENCH_NEEDS) $(BUILD)/tests/bench/floor $(BUILD)/obj/tests/bench/floor.bpf.o ## what counting adds to a context switch
	@$(BENCH_PYTHON) tests/bench/switch.py $(BENCH_FLAGS)

.PHONY: bench-top
bench-top: $(BENCH_NEEDS) ## a refresh of top with 10,000 cgroups
	@$(BENCH_PYTHON) tests/bench/top.py
