apiVersion: v2
name: cgperf
description: Performance counters and lost time for every container, on every node
version: 0.3.0
appVersion: 0.3.0
