# Tests that put cgperf together with other programs: runc, Prometheus, tmux, pprof, a browser.
# A fragment that needs more built or fetched adds it as a prerequisite of test-system.

.PHONY: test-system
test-system: $(BUILD)/cgperf ## tests with other programs; they need root
	CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest -q -rs -p no:cacheprovider \
		tests/system $(PYTEST_FLAGS)

test-system: $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))
