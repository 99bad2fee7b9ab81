cgperf-doctor(1)

# NAME

cgperf-doctor - check what this host can count

# SYNOPSIS

@USAGE@
# DESCRIPTION

Checks the kernel, privileges, cgroups and counters of this host, and shows the
fix beside each problem. Without privileges it checks what it can.

# OPTIONS

@OPTIONS@
# EXIT STATUS

0 if counting works, with or without warnings, and 1 if it does not.

# SEE ALSO

*cgperf*(1)
