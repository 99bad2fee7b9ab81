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
	$(Q)cp LICENSE $(DEB_WORK)/debian/copyright
	$(Q)sed -i -e 's/@VERSION@/$(VERSION)/' -e 's|@MAINTAINER@|$(DEB_MAINTAINER)|' \
		-e "s/@DATE@/$$(date -R $${SOURCE_DATE_EPOCH:+-ud @$$SOURCE_DATE_EPOCH})/" \
		$(DEB_WORK)/debian/changelog $(DEB_WORK)/debian/control
	$(Q)cd $(DEB_WORK) && MAKEFLAGS=-s DH_QUIET=1 DEB_RULES_REQUIRES_ROOT=no \
		DEB_OUTPUT='$(abspath $(DEB_OUTPUT))' debian/rules binary
