# Real servers under load, with staged incidents. It takes 23 minutes, so CI does not run it.
# The first stack has ten minutes of healthy load, and each later stack has one.

INCIDENT_STACKS ?= shop forum

.PHONY: test-incidents
test-incidents: $(BUILD)/cgperf ## `why` against incidents staged on real servers; needs root and an idle machine
	@scripts/install-packages build incidents
	failed=0 healthy=; for stack in $(INCIDENT_STACKS); do \
		CGPERF_BUILD=$(abspath $(BUILD)) /usr/bin/python3 -B tests/incidents/run.py --stack=$$stack $$healthy $(INCIDENT_FLAGS) || failed=1; \
		healthy=--healthy=60; \
	done; exit $$failed
