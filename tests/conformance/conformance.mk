# Every model of the kernel's event catalogue, against a simulation of the kernel's scheduler.

.PHONY: conformance
conformance: $(BUILD)/tests/conformance/driver ## plan every metric group of every CPU model
	@python3 -B tests/conformance/conformance.py $< "$$(scripts/kernel-source)" \
		$(BUILD)/conformance.txt

# Without the system tests' conftest.py, because planning needs no root.
.PHONY: conformance-command
conformance: conformance-command
conformance-command: $(BUILD)/cgperf
	CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -m pytest -q --noconftest \
		-p no:cacheprovider tests/system/real_catalog.py

$(BUILD)/tests/conformance/driver: $(BUILD)/obj/tests/conformance/driver.o \
		$(BUILD)/obj/tests/unit/formula.o $(LIBRARY)
	$(call say,LINK,$@)
	$(Q)$(LINK) $(LDLIBS)

# Two independent tables of event codes: the kernel's catalogue as cgperf reads it, and libpfm4's.

.PHONY: conformance-encodings
conformance: conformance-encodings
conformance-encodings: $(BUILD)/cgperf ## compare the catalogue's encodings with libpfm4's
	@python3 -B tests/conformance/compare_encodings.py $< "$$(scripts/kernel-source)"
