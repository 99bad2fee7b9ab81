# Each tests/unit/test_*.c is a cmocka program. The other files here are shared by all of them.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,\
	$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))

# Some tests compile the BPF programs for the host.
ALL_CPPFLAGS += -Ivmlinux

.PHONY: test-unit
test-unit: $(UNIT_TESTS) ## unit tests; they need no root
	@scripts/run-cmocka $^

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/unit/test_%: $(BUILD)/obj/tests/unit/test_%.o $(BUILD)/tests/unit/support.a $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) -lcmocka $(LDLIBS)
