cgperf-list(1)

# NAME

cgperf-list - search events, metrics and cgroups

# SYNOPSIS

@USAGE@
# DESCRIPTION

Lists events, metrics and groups of metrics, and says whether each works on this
host; or lists cgroups with their labels. Each WORD must be in a name or a
description, or be a glob of the name.

# OPTIONS

@OPTIONS@
# EXAMPLES

```
cgperf list cache miss
cgperf list cgroups --namespace shop
```

# SEE ALSO

*cgperf*(1), *cgperf-get-catalog*(1)
