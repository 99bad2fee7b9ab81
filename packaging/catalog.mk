# The event catalogue is the kernel's, so it is fetched rather than committed.

CATALOG_DIR ?= /var/lib/cgperf/catalog
# A tree that the tests have already unpacked saves a download.
CATALOG_SOURCE = $(or $(KERNEL_SOURCE),$(wildcard $(CACHE)/linux-source-6.12))

.PHONY: catalog
catalog: ## install the vendors' events and metrics, from apt or from KERNEL_SOURCE=DIR
	@scripts/cgperf-get-catalog -o "$(DESTDIR)$(CATALOG_DIR)" $(if $(CATALOG_SOURCE),"$(CATALOG_SOURCE)")
