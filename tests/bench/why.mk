BENCHES += bench-why

.PHONY: bench-why
bench-why: $(BUILD)/cgperf $(BUILD)/tests/bench/shop_day ## `why` over a day of 1,000 containers
	@$(BENCH_PYTHON) tests/bench/why.py

$(BUILD)/tests/bench/shop_day: $(addprefix $(BUILD)/obj/tests/,bench/shop_day.o unit/shop.o unit/recording.o unit/script.o) $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) $(LDLIBS)
