"""Stages incidents on real servers, and checks what `cgperf why` says of them."""

import argparse
import os
import signal
import sys
import tempfile
from pathlib import Path

from record import record
from score import score


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stack", default="shop", help="a module in stacks/")
    parser.add_argument("--only", default="", metavar="REGEX", help="stage only the incidents with such a name")
    parser.add_argument("--healthy", type=float, default=os.environ.get("CGPERF_HEALTHY_SECONDS", 600), metavar="SECONDS")
    parser.add_argument("--length", type=float, default=8, metavar="SECONDS", help="of an incident")
    parser.add_argument("--pause", type=float, default=8, metavar="SECONDS", help="before each")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="record there; if it exists, only score it again")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory() as scratch:
        out = (args.keep or Path(scratch) / "run").resolve()
        if not out.exists():
            record(out, args.stack, args.only, args.healthy, args.length, args.pause)
        failures = score(out)
    for failure in failures:
        print(f"FAILED: {failure}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
