# Tests that put cgperf together with other programs: runc, Prometheus, tmux, pprof, a browser.

# perf and pprof must not download debug files from the user's servers.
unexport DEBUGINFOD_URLS

.PHONY: test-system
test-system: $(BUILD)/cgperf ## tests with other programs; they need root
	CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest -q -rs -p no:cacheprovider \
		tests/system $(PYTEST_FLAGS)

test-system: $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))

# hotspots as distributions build programs, position-independent and linked to libc: once with
# frame pointers and once without. The static one serves containers.
HOTSPOTS := $(addprefix $(BUILD)/tests/workloads/hotspots,-fp -nofp)

$(HOTSPOTS): $(BUILD)/tests/workloads/hotspots-%: tests/workloads/hotspots.c
	$(call say,CC,$@)
	$(Q)$(CC) -D_GNU_SOURCE -std=gnu11 -O2 -g -fPIE -pie -Wl,--build-id $(WARNINGS) \
		$(if $(filter fp,$*),-fno-omit-frame-pointer,-fomit-frame-pointer) -o $@ $<

test-system: $(HOTSPOTS)

SHOP_INCIDENTS := $(BUILD)/tests/system/shop_incidents

$(SHOP_INCIDENTS): $(addprefix $(BUILD)/obj/tests/,system/shop_incidents.o unit/shop.o unit/recording.o unit/script.o) $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) $(LDLIBS)

.PHONY: test-browser
test-browser: $(BUILD)/cgperf $(HOTSPOTS) $(SHOP_INCIDENTS) ## click through a flame graph and why's page in Chromium; needs root
	@scripts/install-packages browser
	CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest -q -p no:cacheprovider \
		tests/system/browse_flame_graph.py tests/system/browse_why.py

.PHONY: test-release
test-release: $(BUILD)/tests/workloads/cgload ## install from a fresh clone, remove it, and count; needs root
	@scripts/install-packages build install $(TEST_PACKAGES)
	CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest -q -rs -p no:cacheprovider \
		tests/system/release.py

.PHONY: test-languages
test-languages: $(BUILD)/cgperf ## profile Go, Rust, C++, musl, Python, Node and Java in containers; needs root
	@scripts/install-packages test-containers test-profile languages
	CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest -q -rP -p no:cacheprovider \
		tests/system/languages.py $(PYTEST_FLAGS)

.PHONY: test-crash
test-crash: $(BUILD)/cgperf $(BUILD)/tests/workloads/cgload ## a hundred kill -9s of a recording collector, and a power cut in a guest; needs root
	@scripts/install-packages build vm $(TEST_PACKAGES)
	CGPERF_KILLS=100 CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest -q -s \
		-p no:cacheprovider tests/system/test_history.py -k kill_9
	tests/vm/power_cut.py $(BUILD)
