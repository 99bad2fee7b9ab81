TEST_PACKAGES := $(basename $(notdir $(wildcard scripts/packages/test-*.txt)))

# The system tests mostly wait, so CI runs the targets in BESIDE_SYSTEM_TESTS meanwhile. They
# must have nothing left to build, or make may start them only after those targets.
.PHONY: test test-programs test-sanitized
test: ## install missing packages, build, and run the unit, live and system tests
	@scripts/install-packages build $(TEST_PACKAGES)
	@$(SUBMAKE) test-programs $(HOTSPOTS)
	@$(SUBMAKE) test-unit
	@$(SUBMAKE) test-live
	@$(SUBMAKE) --keep-going test-system $(BESIDE_SYSTEM_TESTS)

test-sanitized: ## the unit and live tests under ASan and UBSan
	@scripts/install-packages build sanitize $(TEST_PACKAGES)
	@$(SUBMAKE) SANITIZE=1 test-programs
	@$(SUBMAKE) SANITIZE=1 test-unit
	@$(SUBMAKE) SANITIZE=1 test-live

.SECONDEXPANSION:
test-programs: $(BUILD)/cgperf $$(UNIT_TESTS) $$(LIVE_TESTS) $$(WORKLOADS)
	@:

# Format and lint checks. clang-tidy leaves a stamp per file, so only changed files are read again.

# How many states the analyzer explores from each function. clang's own 225000 is three times as
# slow, which CI has no time for.
TIDY_NODES ?= 60000
TIDY_FLAGS = -fno-caret-diagnostics -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)
TIDY := $(BUILD)/tidy/$(TIDY_NODES)

C_FILES := $(shell find bpf include vmlinux user tests -name '*.[ch]')
TIDY_STAMPS := $(patsubst %,$(TIDY)/%.ok,$(filter %.c,$(C_FILES)))
SHELL_FILES = $(shell grep -rlE '^\#!/(usr/)?bin/(env )?(ba)?sh' .ci scripts tests $(wildcard deploy packaging))
PYTHON_FILES = scripts/kubectl-cgperf $(shell find scripts tests -name '*.py' -not -path 'tests/system/*' \
	-not -path 'tests/runtimes/*')

.PHONY: lint format
lint: $(TIDY_STAMPS) ## clang-format, clang-tidy, shellcheck, mypy and the order of the layers
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SHELL_FILES)
	$(if $(PYTHON_FILES),mypy --strict --cache-dir $(BUILD)/mypy $(PYTHON_FILES))
	scripts/check-layers

format: ## rewrite the C files in the project's format
	@clang-format -i $(C_FILES)

$(TIDY)/%.bpf.c.ok: %.bpf.c .clang-tidy
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(BPF_CFLAGS) $(TIDY_FLAGS) && touch $@

$(TIDY)/%.c.ok: %.c .clang-tidy | $(GENERATED)
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=gnu11 $(TIDY_FLAGS) && touch $@
