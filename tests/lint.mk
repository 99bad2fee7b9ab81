# Format and lint checks. clang-tidy leaves a stamp per file, so only changed files are read again.

C_FILES := $(shell find bpf include vmlinux user tests -name '*.[ch]')
TIDY_STAMPS := $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))
SHELL_FILES = $(shell grep -rlE '^\#!/(usr/)?bin/(env )?(ba)?sh' .ci scripts tests $(wildcard deploy packaging))
PYTHON_FILES = $(shell find scripts tests -name '*.py' -not -path 'tests/system/*')

.PHONY: lint format
lint: $(TIDY_STAMPS) ## clang-format, clang-tidy, shellcheck, mypy and the order of the layers
	@clang-format --dry-run --Werror $(C_FILES)
	shellcheck -x $(SHELL_FILES)
	$(if $(PYTHON_FILES),mypy --strict --cache-dir $(BUILD)/mypy $(PYTHON_FILES))
	scripts/check-layers

format: ## rewrite the C files in the project's format
	@clang-format -i $(C_FILES)

$(BUILD)/tidy/%.bpf.c.ok: %.bpf.c .clang-tidy
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(BPF_CFLAGS) -fno-caret-diagnostics && touch $@

$(BUILD)/tidy/%.c.ok: %.c .clang-tidy | $(GENERATED)
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -std=gnu11 -fno-caret-diagnostics && touch $@
