cgperf-serve(1)

# NAME

cgperf-serve - always-on collector for Prometheus and for queries

# SYNOPSIS

@USAGE@
# DESCRIPTION

Counts all the time. It serves Prometheus metrics at _/metrics_, and answers
*cgperf-stat*(1) and *cgperf-top*(1) on a Unix socket, about now or the recent
past. Only root and one group can open the socket.

On loopback, _/metrics_ answers only those users and the ones of
*--scrape-user*. On other addresses it answers everyone. With *--token-file* it
answers only those who give the token, on any address.

With *--data-dir* it records history on disk, which outlives it.

A configuration file has one of the options below on each line, as in
"max-series = 50000". SIGHUP reads it again, with the token and the
certificate.

# OPTIONS

@OPTIONS@
# FILES

_/etc/cgperf/serve.conf_
	The configuration that _cgperf.service_ names.

_/run/cgperf/cgperf.sock_
	The default socket.

_/var/lib/cgperf/history_
	The data directory in the packaged configuration.

# EXAMPLES

```
systemctl enable --now cgperf
cgperf serve --config /etc/cgperf/serve.conf --check
```

# SEE ALSO

*cgperf*(1), and _serve.md_, _deployment.md_, _queries.md_ and _history.md_
in the manual that it names.
