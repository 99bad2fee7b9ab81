kubectl-cgperf(1)

# NAME

kubectl-cgperf - ask cgperf about pods, on the nodes where they run

# SYNOPSIS

@USAGE@
# DESCRIPTION

Finds the pods' nodes, and runs *cgperf why*, *blame*, *top*, *stat* or *save*
in cgperf's pod on each, with your own *kubectl*(1) and rights. Options that are
not listed here go to cgperf. The exit status is 1 if a node did not answer.

# OPTIONS

@OPTIONS@
# SEE ALSO

*cgperf*(1)
