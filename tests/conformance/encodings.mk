# Two independent tables of event codes: the kernel's catalogue as cgperf reads it, and libpfm4's.

.PHONY: conformance-encodings
conformance: conformance-encodings
conformance-encodings: $(BUILD)/cgperf ## compare the catalogue's encodings with libpfm4's
	@python3 -B tests/conformance/compare_encodings.py $< "$$(scripts/kernel-source)"
