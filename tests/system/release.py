"""An install from a fresh clone of what is committed. It builds everything again: `make test-release`."""

import os
import shutil
import subprocess

from installed import assert_counts, make
from support import ROOT


def test_a_clone_installs_and_counts_with_the_checkout_gone(tmp_path, subtree):
    checkout, prefix, settings = tmp_path / "checkout", tmp_path / "prefix", tmp_path / "gitconfig"
    # Root is about to read a repository that belongs to someone else.
    settings.write_text(f"[safe]\ndirectory = {ROOT}/.git\ndirectory = {ROOT}\n")
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": str(settings)}
    subprocess.run(["git", "clone", "-q", ROOT.as_uri(), checkout], check=True, env=environment)
    make("install", f"PREFIX={prefix}", checkout=checkout)
    shutil.rmtree(checkout)

    assert_counts(prefix / "bin/cgperf", subtree)
    subprocess.run([prefix / "bin/cgperf-get-catalog", "--help"], check=True)
    assert not [path for path in prefix.rglob("*") if path.is_symlink()]
    vendor_name = [prefix / "bin/cgperf", "plan", "-e", "no_such_unit.no_such_event"]
    refusal = subprocess.run(vendor_name, capture_output=True, text=True, env={"CGPERF_CATALOG": ""})
    assert refusal.returncode == 2 and "cgperf-get-catalog" in refusal.stderr
