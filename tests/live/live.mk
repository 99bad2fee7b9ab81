# Each tests/live/test_*.c is a cmocka program that runs cgperf on this kernel; see live.h.

LIVE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/live/test_*.c))
LIVE_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,\
	$(filter-out tests/live/test_%,$(wildcard tests/live/*.c)) $(wildcard user/base/*.c))
LIVE_WORKLOADS := $(addprefix $(BUILD)/tests/workloads/,cgask cglock cgload cgmove cgnap cgstore cgtaken cgtasks cgwait)

# Those whose outcome depends on the kernel, and that need nothing but busybox.
LIVE_GUEST_TESTS := $(filter $(addprefix %/test_,blame blame_limits blocked replies wait_clock totals cgroups events levels moves tasks throttling),$(LIVE_TESTS))

LIVE_CHOSEN := $(if $(LIVE),$(LIVE:%=$(BUILD)/tests/live/test_%),$(LIVE_TESTS))

.PHONY: test-live
test-live: $(LIVE_CHOSEN) $(LIVE_WORKLOADS) $(BUILD)/cgperf ## count on this kernel, as root; LIVE="blame moves" picks some
	@CGPERF_BUILD=$(abspath $(BUILD)) scripts/run-cmocka $(LIVE_CHOSEN)

$(BUILD)/tests/live/test_%: $(BUILD)/obj/tests/live/test_%.o $(LIVE_SUPPORT)
	$(call say,LINK,$@)
	$(Q)$(LINK) -lcmocka -ljansson -lm
