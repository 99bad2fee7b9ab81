cgperf-stat(1)

# NAME

cgperf-stat - count events for every cgroup, once or at intervals

# SYNOPSIS

@USAGE@
# DESCRIPTION

Counts events until Ctrl-C, for a given time, or while COMMAND runs, and reports
them by cgroup. A row includes the cgroup's descendants. Without a selection,
the rows are the cgroups that ran and their ancestors.

COMMAND runs in a cgroup of its own, and that is what is counted. With *-a* or a
selection it only sets the duration. With a command the report goes to standard
error, and otherwise to standard output.

With *--per-process* or *--per-thread*, each cgroup is followed by its processes
or threads, which add up to its own count. *-p* and *-t* count only the named
ones, until they exit; children are not followed. Ids are the host's.

With *--from* or *--last*, or for a user without privilege, the counts come from
a running *cgperf-serve*(1). *--since* and *--until* ask about any time that it
has recorded, and *--from* also takes its data directory or a file from
*cgperf-save*(1). *--baseline* shows the change against an earlier time.

# OPTIONS

@OPTIONS@
# EXAMPLES

```
cgperf stat --duration 3s --limit 20
cgperf stat --namespace shop --group-by pod -I 1000 --format json
cgperf stat --container web --per-process --duration 5s
cgperf stat -e cycles,instructions --per-socket -- make
cgperf stat --last 5m --sort page-faults
cgperf stat --since 03:10 --until 03:15 --baseline 1d
```

# SEE ALSO

*cgperf*(1), and _stat.md_, _processes.md_, _formats.md_ and _history.md_ in the
manual that it names.
