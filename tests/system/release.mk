.PHONY: test-release
test-release: $(BUILD)/tests/workloads/cgload ## install from a fresh clone, remove it, and count; needs root
	@scripts/install-packages build install $(TEST_PACKAGES)
	CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest -q -rs -p no:cacheprovider \
		tests/system/release.py
