# Real servers under load, with staged incidents. It takes half an hour, so CI does not run it.

INCIDENT_STACKS ?= shop forum

.PHONY: test-incidents
test-incidents: $(BUILD)/cgperf ## `why` against incidents staged on real servers; needs root and an idle machine
	@scripts/install-packages build incidents
	failed=0; for stack in $(INCIDENT_STACKS); do \
		CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B tests/incidents/run.py --stack=$$stack $(INCIDENT_FLAGS) || failed=1; \
	done; exit $$failed
