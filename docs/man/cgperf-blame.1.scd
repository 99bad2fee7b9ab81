cgperf-blame(1)

# NAME

cgperf-blame - how long each container waited for a CPU, and who had it

# SYNOPSIS

@USAGE@
# DESCRIPTION

Measures the time for which tasks were runnable and not running, and gives all
of it a cause: a neighbour, the cgroup itself, a cgroup's CPU limit, a CPU that
was waking from idle, or unknown. Each cause is split by the length of the
waits, so that a rare long stall does not hide behind a steady neighbour.

With *--per-process* or *--per-thread*, each cause lists the tasks that had the
CPU.

With no options it measures for five seconds and lists the worst victims. With
*--last* or *--since*, or for a user without privilege, the answer comes from a running
*cgperf-serve*(1).

# OPTIONS

@OPTIONS@
# EXAMPLES

```
cgperf blame
cgperf blame api
cgperf blame api --per-process
cgperf blame --culprits reindex
cgperf blame --group-by pod --format json
cgperf blame -- make -j8
```

# SEE ALSO

*cgperf*(1), and _blame.md_ in the manual that it names.
