cgperf-plan(1)

# NAME

cgperf-plan - show how events would be grouped on counters

# SYNOPSIS

@USAGE@
# DESCRIPTION

Shows the groups of counters that *cgperf-stat*(1) would open for these events
and metrics, and why. With *--sysfs* and *--cpuid* it plans for another machine.

# OPTIONS

@OPTIONS@
# EXAMPLES

```
cgperf plan -M ipc,llc_mpki
cgperf plan -M TopdownL3 --sysfs ./other/sys --cpuid GenuineIntel-6-8F-8
```

# SEE ALSO

*cgperf*(1), *cgperf-list*(1)
