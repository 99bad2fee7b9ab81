# The folders mirror those of user/, and each test_*.c in them is a cmocka program. The files here
# are shared by all of them.

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/unit/*.c))

# Some tests compile the BPF programs for the host.
ALL_CPPFLAGS += -Ivmlinux

.PHONY: test-unit
test-unit: $(UNIT_TESTS) ## unit tests; they need no root
	@scripts/run-cmocka $^

$(BUILD)/tests/unit/support.a: $(UNIT_SUPPORT)
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(UNIT_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/tests/unit/support.a $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) -lcmocka $(LDLIBS)
