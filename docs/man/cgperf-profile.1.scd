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

With *--off-cpu*, stacks are weighed by the time that threads were blocked in
them. With *--baseline*, the report shows the change from an earlier profile.

Stacks are unwound by the program's unwinding tables, or by frame pointers where
it has none. If many samples have no name, a warning gives the cure. Without
*--format*, the name given to *-o* decides: _.json_, _.folded_, _.pb.gz_ or
_.svg_. The file has mode 0600, and under *sudo* belongs to the user who ran that.

# OPTIONS

@OPTIONS@
# EXAMPLES

```
cgperf profile --container web --duration 10s
cgperf profile --unit nginx -o nginx.svg
cgperf profile --container web --off-cpu --hide-idle
cgperf profile --container web --baseline before.pb.gz
```

# ENVIRONMENT

*DEBUGINFOD_URLS*
	The servers that *--debuginfod* asks for missing debug files. Without that
	option, nothing is sent.

# SEE ALSO

*cgperf*(1), and _profile.md_ in the manual that it names.
