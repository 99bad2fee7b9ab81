# Tests that take too long for CI: real runtimes in a guest, and the README on a newer Debian.

# The commit of the last release, from which the package is upgraded.
RELEASE := 1b64407

.PHONY: test-runtimes test-debian13
test-runtimes: ## the package, the image and the chart under real runtimes, in a guest; needs root
	@scripts/install-packages build runtimes
	@$(SUBMAKE) deb $(BUILD)/tests/workloads/hotspots
	CGPERF_BUILD=$(abspath $(BUILD)) CGPERF_OLD_RELEASE=$(RELEASE) PYTHONPATH=tests/system \
		/usr/bin/python3 -B -m pytest -v --durations=5 -p no:cacheprovider \
		$(addprefix tests/runtimes/test_,package.py containers.py image.py kubernetes.py) $(PYTEST_FLAGS)

test-debian13: ## run the README's `make run` and `make test` in a new Debian 13 system; needs root
	@scripts/install-packages runtimes
	tests/runtimes/try-release trixie
