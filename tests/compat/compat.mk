# What users of a release rely on, checked against that release's own binary.

RELEASE := 09b4c20

.PHONY: test-compat
test-compat: $(BUILD)/cgperf ## options, outputs and series against the last release; needs root
	@scripts/install-packages build $(TEST_PACKAGES)
	@tree=$$(tests/compat/build-release $(RELEASE)) && if [ -z "$$tree" ]; then \
		echo "test-compat skipped: this checkout's git history does not have commit $(RELEASE)"; \
	else \
		CGPERF_BUILD=$(abspath $(BUILD)) CGPERF_RELEASE=$$tree PYTHONPATH=tests/system \
		/usr/bin/python3 -B -m pytest -q -rs -p no:cacheprovider tests/compat $(PYTEST_FLAGS); \
	fi
