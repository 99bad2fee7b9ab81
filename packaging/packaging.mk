# make install and make uninstall. Every directory below may be set on the command line.

BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
DOCDIR ?= $(DATADIR)/doc/cgperf
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX:%/=%)),,$(PREFIX))/etc

# What depends on PREFIX is built in a folder named after it, so it can never be stale, and an
# install to another prefix leaves $(BUILD)/cgperf alone.
PREFIXED := $(BUILD)/prefix$(abspath /$(PREFIX))
PREFIXED_SOURCES := $(shell grep -l CGPERF_PREFIX $(SOURCES))
MAN_PAGES := $(patsubst docs/man/%.scd,$(BUILD)/man/%,$(wildcard docs/man/*.1.scd))
EXAMPLES := $(wildcard deploy/grafana/* deploy/kubernetes/* deploy/prometheus/* \
	deploy/chart/*.yaml deploy/chart/*/*)
MANUAL := $(wildcard README.md CHANGELOG.md docs/*.md docs/*.png docs/dev/*.md)
CONFIGURATION = $(DESTDIR)$(SYSCONFDIR)/cgperf/serve.conf

# Each word is MODE:FILE:DESTINATION.
INSTALLED = \
	755:$(PREFIXED)/cgperf:$(BINDIR)/cgperf \
	755:scripts/cgperf-get-catalog:$(BINDIR)/cgperf-get-catalog \
	755:scripts/kubectl-cgperf:$(BINDIR)/kubectl-cgperf \
	644:$(PREFIXED)/cgperf.service:$(UNITDIR)/cgperf.service \
	644:deploy/systemd/cgperf.sysusers:$(SYSUSERSDIR)/cgperf.conf \
	644:deploy/completions/cgperf.bash:$(BASHDIR)/cgperf \
	644:deploy/completions/_cgperf:$(ZSHDIR)/_cgperf \
	$(foreach page,$(MAN_PAGES),644:$(page):$(MANDIR)/man1/$(notdir $(page))) \
	$(foreach file,$(MANUAL),644:$(file):$(DOCDIR)/$(file)) \
	$(foreach file,$(EXAMPLES),644:$(file):$(DOCDIR)/$(file:deploy/%=examples/%))
part = $(word $(1),$(subst :, ,$(2)))

.PHONY: install uninstall man installable check-prefix
man: $(MAN_PAGES) ## build the man pages

installable: $(foreach entry,$(INSTALLED),$(call part,2,$(entry)))
	@:

# The prefix is compiled in and written into the unit, and make splits words at spaces.
check-prefix:
	@case '$(PREFIX)' in *[!-+./0-9@A-Z_a-z]* | [!/]* | '') \
		echo "PREFIX must be an absolute path of letters, digits and -+./@_, not '$(PREFIX)'" >&2; \
		exit 1;; esac

install: check-prefix ## build and install under PREFIX (/usr/local), staged under DESTDIR
	@scripts/install-packages build install
	@$(SUBMAKE) installable
	$(Q)set -e; $(foreach entry,$(INSTALLED),install -D -m $(call part,1,$(entry)) \
		$(call part,2,$(entry)) '$(DESTDIR)$(call part,3,$(entry))';)
	$(Q)[ -e '$(CONFIGURATION)' ] || install -D -m 644 deploy/serve.conf '$(CONFIGURATION)'
	@echo 'Installed $(DESTDIR)$(BINDIR)/cgperf'

uninstall: check-prefix ## remove what make install put there, except a configuration that was edited
	$(Q)rm -f $(foreach entry,$(INSTALLED),'$(DESTDIR)$(call part,3,$(entry))')
	$(Q)if cmp -s deploy/serve.conf '$(CONFIGURATION)'; then rm '$(CONFIGURATION)'; \
	elif [ -e '$(CONFIGURATION)' ]; then echo 'Kept $(CONFIGURATION), which was edited'; fi
	$(Q)for folder in '$(DESTDIR)$(DOCDIR)' '$(DESTDIR)$(SYSCONFDIR)/cgperf'; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete; done

# The ordinary object is rebuilt when a header changes, so it stands in for the headers.
$(PREFIXED)/%.o: %.c $(BUILD)/obj/%.o
	$(call say,CC,$<)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -c -o $@ $<

$(PREFIXED)/cgperf: $(PREFIXED_SOURCES:%.c=$(PREFIXED)/%.o) \
		$(filter-out $(PREFIXED_SOURCES:%.c=$(BUILD)/obj/%.o),$(MAIN)) $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) $(LDLIBS)

# Made each time, since BINDIR and SYSCONFDIR can change while PREFIX does not.
$(PREFIXED)/cgperf.service: deploy/systemd/cgperf.service check-prefix
	@mkdir -p $(@D)
	$(Q)sed -e 's|/usr/bin/cgperf|$(BINDIR)/cgperf|' -e 's|/etc/cgperf|$(SYSCONFDIR)/cgperf|' $< >$@

SCRIPT_COMMANDS := scripts/cgperf-get-catalog scripts/kubectl-cgperf
command_of = $(or $(filter scripts/$(1),$(SCRIPT_COMMANDS)),$(BUILD)/$(subst -, ,$(1)))

# The first line tells man that the page may have tables.
$(BUILD)/man/%.1: docs/man/%.1.scd packaging/fill-man-page $(BUILD)/cgperf $(SCRIPT_COMMANDS)
	$(call say,MAN,$@)
	$(Q)packaging/fill-man-page $< $(call command_of,$*) >$@.scd
	$(Q)(printf '\047\\" t\n' && scdoc <$@.scd) >$@

.PHONY: manifest
manifest: ## make deploy/kubernetes/daemonset.yaml from the chart; needs Helm or micromamba
	@mkdir -p $(BUILD) && packaging/make-manifest >$(BUILD)/daemonset.yaml
	$(Q)mv $(BUILD)/daemonset.yaml deploy/kubernetes/daemonset.yaml

# The event catalogue is the kernel's, so it is fetched rather than committed.

CATALOG_DIR ?= /var/lib/cgperf/catalog
# A tree that the tests have already unpacked saves a download.
CATALOG_SOURCE = $(or $(KERNEL_SOURCE),$(wildcard $(CACHE)/linux-source-6.12))

.PHONY: catalog
catalog: ## install the vendors' events and metrics, from apt or from KERNEL_SOURCE=DIR
	@scripts/cgperf-get-catalog -o "$(DESTDIR)$(CATALOG_DIR)" $(if $(CATALOG_SOURCE),"$(CATALOG_SOURCE)")

# make deb: debhelper packs up what make install stages, so the package reuses the built objects.

DEB_MAINTAINER ?= cgperf maintainers <maintainers@cgperf.invalid>
DEB_OUTPUT ?= $(BUILD)
DEB_WORK := $(BUILD)/deb/cgperf-$(VERSION)

.PHONY: deb
deb: ## build a Debian package, build/cgperf_VERSION_ARCH.deb
	@scripts/install-packages deb
	@rm -rf $(DEB_WORK) && mkdir -p $(DEB_WORK) && cp -r packaging/debian $(DEB_WORK)
	@$(SUBMAKE) install DESTDIR=$(abspath $(DEB_WORK))/staged PREFIX=/usr \
		ZSHDIR=/usr/share/zsh/vendor-completions
	$(Q)(cat LICENSE && printf '\ncgperf contains dygraphs.\n\n' && cat $(DYGRAPHS_LICENSE)) \
		>$(DEB_WORK)/debian/copyright
	$(Q)sed -i -e 's/@VERSION@/$(VERSION)/' -e 's|@MAINTAINER@|$(DEB_MAINTAINER)|' \
		-e "s/@DATE@/$$(date -R $${SOURCE_DATE_EPOCH:+-ud @$$SOURCE_DATE_EPOCH})/" \
		$(DEB_WORK)/debian/changelog $(DEB_WORK)/debian/control
	$(Q)cd $(DEB_WORK) && MAKEFLAGS=-s DH_QUIET=1 DEB_RULES_REQUIRES_ROOT=no \
		DEB_OUTPUT='$(abspath $(DEB_OUTPUT))' debian/rules binary

# make dist: Debian has no static p11-kit, so the tarball carries shared libraries.

DIST_OUTPUT ?= $(BUILD)

.PHONY: dist
dist: ## build a tarball that needs nothing installed, build/cgperf-VERSION-linux-ARCH.tar.gz
	@scripts/install-packages build
	@$(SUBMAKE) all
	$(Q)packaging/make-tarball $(BUILD)/cgperf '$(DIST_OUTPUT)/cgperf-$(VERSION)-linux-$(ARCH)'
