# The scenes of lost time that are too slow for every run, or need more than busybox. Each test_*.c
# here is a program like those of tests/live.

LOST_TIME_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/lost_time/test_*.c))

.PHONY: test-lost-time lost-time-programs
test-lost-time: ## lost time with real programs, networks and 100,000 threads, and in guests; needs root
	@scripts/install-packages build lost-time
	@$(SUBMAKE) lost-time-programs
	@CGPERF_BUILD=$(abspath $(BUILD)) scripts/run-cmocka $(LOST_TIME_TESTS)
	@$(MAKE) --no-print-directory test-vm GUESTS="$$(tests/vm/lab.py lost-time-guests | xargs)"

guest-programs: $(BUILD)/tests/lost_time/test_sleepers

.SECONDEXPANSION:
lost-time-programs: $(BUILD)/cgperf $(LOST_TIME_TESTS) $$(WORKLOADS)
	@:

$(LOST_TIME_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIVE_SUPPORT)
	$(call say,LINK,$@)
	$(Q)$(LINK) -lcmocka -ljansson -lm
