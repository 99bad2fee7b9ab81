"""The comparison of atop.py with cgroup v2's controllers, in a guest.

There an instruction takes a nanosecond, so the load of this machine changes nothing, and CPU time
leaves out cache misses. Takes the number of minutes.
"""

import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from atop import ROUND_SECONDS, Usage, judge, unpack_atop
from controllers import CONTROLLERS
from harness import BUILD, ROOT
from serve import SCRAPE_SECONDS, WAKE_MS, name_containers

LIMITS = "; ".join(f"echo {text} >$leaf/{name}" for _, _, limit in CONTROLLERS.values()
                   for name, text in limit.items())


def script(minutes: int) -> str:
    return f"""set -e
mkdir /tmp/atop && tar -C /tmp -xf /bin/host.tar && cd /sys/fs/cgroup
xargs mkdir -p </tmp/leaves
for parent in . $(find kubepods.slice -type d -name '*.slice'); do
    echo {" ".join(f"+{name}" for name in CONTROLLERS)} >$parent/cgroup.subtree_control
done
for leaf in $(cat /tmp/leaves); do {LIMITS}; done
cgload tick {WAKE_MS} $(cat /tmp/leaves) >/tmp/load &
until grep -q ready /tmp/load; do sleep 1; done
cgperf serve --listen=127.0.0.1:9000 --socket=/tmp/socket --host-root=/tmp --data-dir=/tmp/cgperf &
ours=$!
ATOPACCT= atop -w /tmp/atop/log 1 &
theirs=$!
usage() {{
    echo usage $(cat /proc/$1/task/*/schedstat | awk '{{ ns += $1 }} END {{ printf "%.0f", ns }}') \\
        $(cat $2/* | wc -c) $(awk '/^VmRSS/ {{ print $2 }}' /proc/$1/status)
}}
for round in $(seq {minutes}); do
    for scrape in $(seq {ROUND_SECONDS // SCRAPE_SECONDS}); do
        sleep {SCRAPE_SECONDS}
        wget -qO /tmp/page --header 'Accept-Encoding: gzip' http://127.0.0.1:9000/metrics
    done
    usage $ours /tmp/cgperf
    usage $theirs /tmp/atop
done
test $(zcat </tmp/page | grep -c '^cgperf_level.*container="app.*memory-limit') -eq $(wc -l </tmp/leaves)
"""


def measure(minutes: int) -> list[list[Usage]]:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        (work / "host").mkdir()
        (work / "host/leaves").write_text("".join(f"{path}\n" for path in name_containers(work / "host")))
        with tarfile.open(work / "host.tar", "w") as tar:
            tar.add(work / "host", ".")
        guest = subprocess.run([ROOT / "tests/vm/lab.py", "boot", "x86-bench", BUILD, "--command", script(minutes),
                                "--files", work / "host.tar", unpack_atop(work)],
                               stdout=subprocess.PIPE, text=True, check=False)
    totals = [list(map(int, found)) for found in re.findall(r"(?m)^usage (\d+) (\d+) (\d+)", guest.stdout)]
    if guest.returncode or len(totals) != 2 * minutes:
        sys.exit(guest.stdout)
    usages = [Usage((now[0] - before[0]) / 1e9, now[1] - before[1], now[2] << 10)
              for before, now in zip(totals, totals[2:])]
    return [usages[i:i + 2] for i in range(0, len(usages), 2)]


if __name__ == "__main__":
    sys.exit(judge(measure(max(int(sys.argv[1]), 2))))
