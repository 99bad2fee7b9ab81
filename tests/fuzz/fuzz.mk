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
