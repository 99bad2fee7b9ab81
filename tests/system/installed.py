"""What the tests of installing share."""

import json
import os
import subprocess

from support import BUILD, CGLOAD, ROOT


def make(*words, checkout=ROOT, **more):
    """Runs make as a user would, without the flags of the make that runs the tests."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("MAKE", "MFLAGS"))}
    build = [f"BUILD={os.path.relpath(BUILD, ROOT)}"] if checkout == ROOT else []
    more.setdefault("check", True)
    return subprocess.run(["make", "-s", *build, *words], cwd=checkout, env=environment, **more)


def assert_counts(cgperf, subtree):
    command = [cgperf, "stat", "-e", "page-faults", "-G", subtree.path("app"), "--format", "json", "-o", "-"]
    workload = [CGLOAD, "faults", subtree.make("app"), "10000"]
    output = subprocess.check_output([*command, "--", *workload], cwd="/")
    assert 10000 <= json.loads(output)["events"]["page-faults"]["value"] < 10100
