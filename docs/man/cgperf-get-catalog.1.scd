cgperf-get-catalog(1)

# NAME

cgperf-get-catalog - install the vendors' events and metrics for cgperf

# SYNOPSIS

@USAGE@
# DESCRIPTION

The names of a CPU's own events, and metrics such as the deeper levels of
top-down, are kept in the Linux kernel's source and are not shipped with cgperf.
This copies them from a kernel tree or tarball. With neither, it has apt
download a linux-source package, which it does not install.

# OPTIONS

@OPTIONS@
# SEE ALSO

*cgperf*(1), *cgperf-list*(1)
