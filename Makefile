# `make` builds build/cgperf and installs nothing. `make help` lists the other targets.

VERSION := 0.3.0
PREFIX ?= /usr/local
BUILD ?= build$(if $(SANITIZE),/asan)
ARCH ?= $(shell uname -m)
CLANG ?= clang
PKG_CONFIG ?= pkg-config
# Ubuntu's bpftool on PATH is a wrapper that fails unless it matches the running kernel.
BPFTOOL ?= $(firstword $(wildcard /usr/lib/linux-tools/*/bpftool /usr/sbin/bpftool) bpftool)
JOBS ?= $(shell nproc)
CACHE := $(shell scripts/cache-dir)

LIBRARIES := libbpf jansson libmicrohttpd zlib ncursesw libdw libelf liblzma libprotobuf-c libcap \
	libzstd libisal
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -Wformat=2 -Wno-format-nonliteral
# One sanitized build serves the tests and the fuzzers, so it is clang's and traces coverage.
ifdef SANITIZE
CC := $(CLANG)
SANITIZERS := -O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -DSANITIZED
endif
ALL_CPPFLAGS = -D_GNU_SOURCE -DCGPERF_VERSION='"$(VERSION)"' -DCGPERF_PREFIX='"$(PREFIX)"' \
	-Iuser -Iinclude -Itests -isystem $(BUILD)/gen $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(CFLAGS) $(SANITIZERS)
ALL_LDFLAGS = -Wl,--as-needed $(LDFLAGS)
LDLIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm
BPF_ARCH := $(if $(filter aarch64,$(ARCH)),arm64,x86)
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Werror -D__TARGET_ARCH_$(BPF_ARCH) \
	-Ivmlinux -Iinclude -idirafter /usr/include/$(shell uname -m)-linux-gnu

SOURCES := $(wildcard user/*/*.c)
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/gen/%.skel.h,$(wildcard bpf/*.bpf.c))
PROTOS := $(patsubst user/profile/%.proto,$(BUILD)/gen/%.pb-c.c,$(wildcard user/profile/*.proto))
GENERATED := $(SKELETONS) $(PROTOS)
MAIN := $(BUILD)/obj/user/cmd/main.o
OBJECTS := $(filter-out $(MAIN),$(SOURCES:%.c=$(BUILD)/obj/%.o)) $(PROTOS:.c=.o)
LIBRARY := $(BUILD)/libcgperf.a

# The sub-make is a new process, so that it sees the packages that were just installed.
SUBMAKE = $(MAKE) --no-print-directory -j$(JOBS)
LINK = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(filter %.o %.a,$^)
say = @printf '  %-8s %s\n' $(1) $(2); mkdir -p $(@D)
Q := $(if $(V),,@)

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all run clean help

all: $(BUILD)/cgperf ## build build/cgperf

run: ## install missing packages, build, show the busiest cgroups, and say what holds any back
	@scripts/install-packages build
	@$(SUBMAKE) all
	$(BUILD)/cgperf stat --duration 3s --limit 20
	$(BUILD)/cgperf why --duration 3s

$(BUILD)/cgperf: $(MAIN) $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) $(LDLIBS)

$(LIBRARY): $(OBJECTS)
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) rcsP --thin $@ $^

# -MD, not -MMD: the generated headers count as system headers. This file has the version.
$(BUILD)/obj/%.o: %.c Makefile | $(GENERATED)
	$(call say,CC,$<)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

# The compiler does not list a file that .incbin pulls in.
$(BUILD)/obj/user/profile/format_svg.o: user/profile/flame_graph.js

$(BUILD)/obj/%.bpf.o: %.bpf.c
	$(call say,BPF,$<)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -MF $(@:.o=.d) -MT $@ -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full

# clang-tidy takes libbpf's destructor for one that frees nothing, and would report a leak in there.
$(BUILD)/gen/%.skel.h: $(BUILD)/obj/bpf/%.bpf.o
	$(call say,SKEL,$@)
	$(Q)(echo '/* NOLINTBEGIN(clang-analyzer-unix.Malloc) */' && \
		$(BPFTOOL) gen skeleton $< name $*_bpf && \
		echo '/* NOLINTEND(clang-analyzer-unix.Malloc) */') >$@

$(BUILD)/gen/%.pb-c.c: user/profile/%.proto
	$(call say,PROTO,$<)
	$(Q)protoc-c --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/gen/%.pb-c.o: $(BUILD)/gen/%.pb-c.c
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

clean: ## remove build/
	rm -rf build

help: ## list the targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/' | sort | expand -t 16

include $(wildcard tests/*.mk tests/*/*.mk packaging/*.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
