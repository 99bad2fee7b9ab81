#!/usr/bin/python3 -S
"""Stands in for kubectl, with the cluster that $CLUSTER describes. It logs each call beside that file."""

import json
import os
import sys
import time

with open(os.environ["CLUSTER"]) as file:
    cluster = json.load(file)
with open(os.environ["CLUSTER"] + ".calls", "a") as file:
    print(json.dumps(sys.argv[1:]), file=file)

end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
options = dict(word.partition("=")[::2] for word in sys.argv[1:end] if word.startswith("--"))
verb, what = [word for word in sys.argv[1:end] if not word.startswith("--")]
space = options.get("--namespace", "shop")
visible = [each for each in cluster["objects"] if "--all-namespaces" in options or each["metadata"]["namespace"] == space]


def is_selected(pod):
    terms = filter(None, options["--selector"].split(","))
    node = options.get("--field-selector", "").partition("=")[2]
    return node in ("", pod["spec"].get("nodeName")) and set(terms) <= set(pod["terms"])


def run_in(pod):
    node = cluster["nodes"][pod["spec"]["nodeName"]]
    if "recording" in node:
        os.execvp(sys.argv[end + 1], [*sys.argv[end + 1:], f"--from={node['recording']}"])
    # These two answer only if they are asked at the same time.
    if "meets" in node:
        open(os.environ["CLUSTER"] + pod["spec"]["nodeName"], "w").close()
        while not os.path.exists(os.environ["CLUSTER"] + node["meets"]):
            time.sleep(0.01)
    time.sleep(node.get("sleep", 0))
    print(node.get("out", ""), end="")
    print(node.get("err", ""), end="", file=sys.stderr)
    sys.exit(node.get("status", 0))


if verb == "config":
    print(space, end="")
elif what == "pods":
    print(json.dumps({"items": [each for each in visible if each["kind"] == "Pod" and is_selected(each)]}))
else:
    kind, name = what.split("/", 1)
    for each in visible:
        if each["kind"].lower().startswith(kind) and each["metadata"]["name"] == name:
            sys.exit(run_in(each) if verb == "exec" else print(json.dumps(each)))
    sys.exit(0 if "--ignore-not-found" in options else f"Error from server (NotFound): {what}")
