cgperf-top(1)

# NAME

cgperf-top - live view of containers and services

# SYNOPSIS

@USAGE@
# DESCRIPTION

Shows which containers and services are busy, slow or held back, once a second:
their CPU time, IPC, misses, faults and switches as the host allows, beside their
limits, throttling, pressure, memory and I/O. Events and metrics that you name are added to these.

With *--from*, or for a user without privilege, the counts come from a running
*cgperf-serve*(1), and keys step back through its history. *--from* also takes a
data directory or a saved file, and *--since* starts at a time in the past.

# OPTIONS

@OPTIONS@
# KEYS

*?* lists them all, and explains the columns.

[[ *Left*, *Right*
:[ sort by the next column
|  */*
:  filter
|  *t*, *g*, *a*
:  tree or list; group by a label; places
|  *Enter*
:  show or hide the details of the selected row
|  *o*, *Backspace*
:  open the selected row: its processes, and then their threads; go back
|  *p*
:  profile the selected row
|  *Space*
:  pause or resume
|  *[*, *]*, *{*, *}*, *(*, *)*
:  step through the history
|  *@*, *z*
:  go to a time; show a longer time
|  *q*
:  quit

# EXAMPLES

```
cgperf top
cgperf top --namespace shop -M llc_mpki
cgperf top --last 5m
cgperf top --from incident.cgperf --since 03:10
```

# SEE ALSO

*cgperf*(1), and _top.md_ in the manual that it names.
