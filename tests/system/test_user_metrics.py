"""A user's own metrics, from the command line."""

import json

import pytest
from support import cgperf


def test_a_wrong_formula_is_pointed_at():
    result = cgperf("plan", "--metric", "x=page-faults / / 2")
    formula, pointer = result.stderr.splitlines()[1:]
    assert result.returncode == 2
    assert formula[pointer.index("^") :] == "/ 2"


def test_stat_evaluates_a_metric_of_the_users_own(tmp_path):
    (tmp_path / "metrics").write_text("kilofaults = page-faults / 1000\n")
    result = cgperf("stat", "--format", "json", "-o", "-", "-e", "page-faults", "--metric-file",
                    tmp_path / "metrics", "--metric", "share=kilofaults / 10;100%", "--", "true")
    row = json.loads(result.stdout.splitlines()[0])
    faults = row["events"]["page-faults"]["value"]
    assert faults > 0
    assert row["metrics"]["share"]["unit"] == "%"
    assert row["metrics"]["share"]["value"] == pytest.approx(faults / 100)
