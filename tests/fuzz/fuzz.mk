# Each tests/fuzz/fuzz_NAME.c is a libFuzzer target, with its seeds in tests/fuzz/corpus/NAME.

FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
# A count and a seed make the run repeatable. For a long one: FUZZ_FLAGS=-max_total_time=300
FUZZ_FLAGS ?= -runs=10000 -seed=1

.PHONY: fuzz
fuzz: ## run the fuzz targets briefly, under ASan and UBSan
	@$(SUBMAKE) SANITIZE=1 $(FUZZERS:%=run-fuzz-%)

run-fuzz-%: $(BUILD)/tests/fuzz/fuzz_%
	@mkdir -p $<.corpus
	@$< $(FUZZ_FLAGS) -timeout=20 -close_fd_mask=3 -artifact_prefix=$<- $<.corpus \
		tests/fuzz/corpus/$* >$<.log 2>&1 || { tail -n 60 $<.log; exit 1; }
	@echo "fuzz $*: $$(tail -n 1 $<.log)"

$(BUILD)/tests/fuzz/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) -fsanitize=fuzzer $(LDLIBS)

# The fuzz targets for events and the catalogue. The first resolves names on a described machine.

INTEL_SYSFS := build/fixtures/intel-sysfs

$(INTEL_SYSFS): tests/fixtures/fake-intel-sysfs
	$(Q)rm -rf $@ && $< $@

run-fuzz-events: | $(INTEL_SYSFS)
# Nearly every input is an unknown name, and finding the nearest is slow when coverage is traced.
run-fuzz-events: FUZZ_FLAGS = -runs=2000 -seed=1
# A small file may make the reader take 64 MiB.
run-fuzz-saved_file run-fuzz-query_reply: FUZZ_FLAGS = -runs=2000 -seed=1 -malloc_limit_mb=64 -rss_limit_mb=1024
run-fuzz-query_request: FUZZ_FLAGS = -runs=2000 -seed=1
run-fuzz-catalog: FUZZ_FLAGS = -runs=5000 -seed=1

# This target compiles formulas as the unit tests do.
$(BUILD)/tests/fuzz/fuzz_metrics: $(BUILD)/obj/tests/fuzz/fuzz_metrics.o \
		$(BUILD)/obj/tests/unit/formula.o $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) -fsanitize=fuzzer $(LDLIBS)
