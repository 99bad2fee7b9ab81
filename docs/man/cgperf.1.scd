cgperf(1)

# NAME

cgperf - performance counters for every container on a host

# SYNOPSIS

@USAGE@
*cgperf --version*

# DESCRIPTION

cgperf reads the kernel's perf counters with BPF whenever a CPU passes from one
cgroup to another, and reports them by container, pod, systemd unit, core and
socket.

Counting needs root, or CAP\_BPF and CAP\_PERFMON. Members of the group _cgperf_
need neither to ask a running collector.

# COMMANDS

@COMMANDS@
# EXIT STATUS

That of the command that *stat* or *profile* ran, if there was one. Otherwise 0
for success, 1 for a failure and 2 for a wrong call.

# ENVIRONMENT

*CGPERF\_CATALOG*
	The catalogue of vendor events and metrics, if *--catalog* names none.

*NO\_COLOR*
	Turns colour off, unless it is empty.

# FILES

_/var/lib/cgperf/catalog_
	Where *cgperf-get-catalog*(1) puts the catalogue.

_/var/lib/cgperf/history_
	Where _cgperf.service_ records history.

_/usr/share/doc/cgperf_
	The manual; under the prefix, if cgperf was installed from source.

# SEE ALSO

*perf-stat*(1), *cgroups*(7)
