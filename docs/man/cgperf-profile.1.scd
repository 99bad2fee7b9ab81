cgperf-profile(1)

# NAME

cgperf-profile - sample call chains by cgroup

# SYNOPSIS

@USAGE@
# DESCRIPTION

Samples call chains until Ctrl-C, for a given time, or while COMMAND runs, and
shows where each cgroup spends its time. _Self_ is the share of samples that
were in a function itself, and _children_ the share that had it anywhere in
their chain.

Programs built without frame pointers need *--call-graph dwarf*. Without
*--format*, the name given to *-o* decides: _.json_, _.folded_, _.pb.gz_ or
_.svg_.

# OPTIONS

@OPTIONS@
# EXAMPLES

```
cgperf profile --container web --duration 10s
cgperf profile --unit nginx --call-graph dwarf -o nginx.svg
```

# SEE ALSO

*cgperf*(1), and _profile.md_ in the manual that it names.
