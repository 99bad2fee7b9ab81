cgperf-doctor(1)

# NAME

cgperf-doctor - check what this host can count

# SYNOPSIS

@USAGE@
# DESCRIPTION

Checks the kernel, privileges, cgroups and counters of this host, and shows the
fix beside each problem. Without privileges it checks what it can.

With *--verify* it also runs two short workloads in scratch cgroups, counts them
both with cgperf and with the kernel's own per-cgroup events, and compares the
two: software events, and on each PMU instructions, cycles, multiplexed events
and top-down. That takes root and a few seconds.

# OPTIONS

@OPTIONS@
# EXIT STATUS

0 if counting works, with or without warnings, and 1 if it does not. With
*--verify*, 1 also if a figure disagrees or the comparison cannot be run.

# SEE ALSO

*cgperf*(1)
