# Programs with known answers. They are static, so that they run in bare containers and guests,
# and are never sanitized, which would add page faults of its own.

WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c))

$(BUILD)/tests/workloads/%: tests/workloads/%.c $(wildcard tests/workloads/*.h)
	$(call say,CC,$<)
	$(Q)$(CC) -D_GNU_SOURCE -std=gnu11 -O2 -g -pthread -static $(WARNINGS) -o $@ $<
