cgperf-save(1)

# NAME

cgperf-save - write a window of history to one file

# SYNOPSIS

@USAGE@
# DESCRIPTION

Writes what a collector has recorded in a window of time to one file, with the
names of cgroups and the topology of the CPUs. Without a window, all that is held
is saved. With a selection, the file has the counts of only those cgroups. It has
mode 0600.

*cgperf-stat*(1), *cgperf-blame*(1) and *cgperf-top*(1) read the file with
*--from*, on any machine and without privilege. The first two can also take it
as their baseline.

# OPTIONS

@OPTIONS@
# EXAMPLES

```
cgperf save --since 03:00 --until 03:30 -o incident.cgperf
cgperf save --last 10m -o before.cgperf
cgperf top --from incident.cgperf
```

# SEE ALSO

*cgperf*(1), and _history.md_ in the manual that it names.
