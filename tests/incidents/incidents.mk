# Real servers under load, with staged incidents. It takes 18 minutes, so CI does not run it.

.PHONY: test-incidents
test-incidents: $(BUILD)/cgperf ## `why` against incidents staged on real servers; needs root and an idle machine
	@scripts/install-packages build incidents
	CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B tests/incidents/run.py $(INCIDENT_FLAGS)
