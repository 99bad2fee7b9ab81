cgperf-why(1)

# NAME

cgperf-why - what holds a container back, who is behind it, and what to do

# SYNOPSIS

@USAGE@
# DESCRIPTION

Names the cause of the time that a container lost, and follows the replies that
it waited for into other containers. Each finding has its start, its end, the
figure that the cure needs, and a command that looks further.

With no options it measures for five seconds. With *--last*, *--since* or a
saved file it finds the episodes in that time, worst first. What is usual comes
from the history of *cgperf-serve*(1), if there is one.

# OPTIONS

@OPTIONS@
# EXAMPLES

```
cgperf why web
cgperf why --last 24h
cgperf why --pod api-0 --since 03:00 --until 04:00
cgperf why web --from incident.cgperf --format json
```

# SEE ALSO

*cgperf*(1), and _why.md_ in the manual that it names.
