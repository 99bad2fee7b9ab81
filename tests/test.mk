TEST_PACKAGES := $(basename $(notdir $(wildcard scripts/packages/test-*.txt)))

.PHONY: test test-programs test-sanitized
test: ## install missing packages, build, and run the unit, live and system tests
	@scripts/install-packages build $(TEST_PACKAGES)
	@$(SUBMAKE) test-programs
	@$(SUBMAKE) test-unit
	@$(SUBMAKE) test-live
	@$(SUBMAKE) test-system

test-sanitized: ## the unit and live tests under ASan and UBSan
	@scripts/install-packages build sanitize $(TEST_PACKAGES)
	@$(SUBMAKE) SANITIZE=1 test-programs
	@$(SUBMAKE) SANITIZE=1 test-unit
	@$(SUBMAKE) SANITIZE=1 test-live

.SECONDEXPANSION:
test-programs: $(BUILD)/cgperf $$(UNIT_TESTS) $$(LIVE_TESTS) $$(WORKLOADS)
	@:
