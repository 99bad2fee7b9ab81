# The fuzz targets for events and the catalogue. The first resolves names on a described machine.

INTEL_SYSFS := build/fixtures/intel-sysfs

$(INTEL_SYSFS): tests/fixtures/fake-intel-sysfs
	$(Q)rm -rf $@ && $< $@

run-fuzz-events: | $(INTEL_SYSFS)
# Nearly every input is an unknown name, and finding the nearest is slow when coverage is traced.
run-fuzz-events: FUZZ_FLAGS = -runs=2000 -seed=1
run-fuzz-catalog: FUZZ_FLAGS = -runs=5000 -seed=1
