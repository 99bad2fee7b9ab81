# Other kernels, topologies and a PMU, in QEMU guests. guests.py lists them, with their tests.

LAB := tests/vm/lab.py
ARM64_BUILD := $(BUILD)/arm64
PMU_MODEL := $(BUILD)/tests/vm/pmu/model.so
GUESTS ?= $(shell $(LAB) guests)

.PHONY: test-vm test-vm-kernels test-vm-plans vm arm64 arm64-programs guest-programs
test-vm: ## tests in QEMU guests; GUESTS="x86-6.1 arm64-6.1" picks some
	@scripts/install-packages build vm
	@$(SUBMAKE) --keep-going $(GUESTS:%=boot-%)

test-vm-kernels: ## test-vm without the modelled x86 CPUs, which need a QEMU built from source
	@$(MAKE) --no-print-directory test-vm GUESTS="$(filter-out pmu-%,$(GUESTS))"

test-vm-plans: ## open the plan of every metric group under the drivers of four modelled CPUs
	@$(MAKE) --no-print-directory test-vm GUESTS="$$($(LAB) slow-guests | xargs)"

# The command travels in the environment, so that neither make nor a shell here expands it.
unexport CMD
vm: export GUEST_COMMAND := $(value CMD)
vm: ## run CMD='cgperf doctor' in GUEST=x86-6.1; FILES=... are copied to its /bin
	@$(SUBMAKE) boot-$(or $(GUEST),x86-6.1)

BOOT = $(LAB) boot $(@:boot-%=%) $(1) --command "$${GUEST_COMMAND:-}" --files $(FILES)

boot-x86-%: guest-programs
	@$(call BOOT,$(BUILD))

boot-pmu-%: guest-programs $(PMU_MODEL)
	@$(call BOOT,$(BUILD))

boot-arm64-%: arm64-programs
	@$(call BOOT,$(ARM64_BUILD))

guest-programs: $(BUILD)/cgperf $(LIVE_GUEST_TESTS) $(BUILD)/tests/workloads/hotspots \
	$(patsubst %.c,$(BUILD)/%,$(wildcard tests/vm/test_*.c tests/workloads/cg*.c))
	@:

$(BUILD)/tests/workloads/cgpmu: tests/vm/pmu/guest_abi.h

$(PMU_MODEL): $(wildcard tests/vm/pmu/*.[ch])
	$(call say,CC,$@)
	$(Q)$(CC) -Itests -std=gnu11 -O2 -g $(WARNINGS) -fPIC -shared -o $@ $(filter %.c,$^) -lm

$(BUILD)/tests/vm/test_%: $(BUILD)/obj/tests/vm/test_%.o $(BUILD)/obj/tests/vm/guest.o \
		$(BUILD)/obj/tests/vm/x86.o $(LIVE_SUPPORT)
	$(call say,LINK,$@)
	$(Q)$(LINK) -lcmocka -ljansson -lm

# It calls the planner itself: starting cgperf for each of hundreds of plans would take too long.
$(BUILD)/tests/vm/test_x86_plans: $(addprefix $(BUILD)/obj/tests/vm/,test_x86_plans.o guest.o x86.o) \
		$(LIVE_SUPPORT) $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) -lcmocka $(LDLIBS)

CROSS_MAKE = root=$$($(LAB) sysroot) && libs=$$root/usr/lib/aarch64-linux-gnu && \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_LIBDIR=$$libs/pkgconfig:$$root/usr/share/pkgconfig \
	$(MAKE) --no-print-directory BUILD=$(ARM64_BUILD) ARCH=aarch64 CC=aarch64-linux-gnu-gcc \
	AR=aarch64-linux-gnu-ar CPPFLAGS=--sysroot=$$root LDFLAGS=--sysroot=$$root

arm64: ## cross-build build/arm64/cgperf
	+@$(CROSS_MAKE) all

arm64-programs:
	+@$(CROSS_MAKE) guest-programs
