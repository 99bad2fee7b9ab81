"""Questions to cgperf in the guest, and the commands that the manual gives."""

import re
from typing import Any

from guest import HERE, Guest
from serving import Page

AS_ANN = "runuser -u ann --"
SPIN = "/bin/hotspots split 9999"
METRICS = "curl -fsS http://127.0.0.1:9579/metrics"


def scrape(guest: Guest) -> Page:
    return Page(guest.run(METRICS))


def wait_for_series(guest: Guest, *texts: str, seconds: int = 60, command: str = METRICS) -> None:
    """Waits for one line of /metrics that has all the texts."""
    guest.wait_for(" | ".join([command, *(f"grep -F '{text}'" for text in texts)]), seconds)


def ask(guest: Guest, arguments: str) -> list[dict[str, Any]]:
    """The rows that an ordinary user gets from the collector."""
    return guest.rows(f"{AS_ANN} cgperf {arguments} --format json")


def share(row: dict[str, Any], event: str) -> float:
    """A clock as a share of the row's time."""
    return float(row["events"][event]["value"] / 1e9 / row["seconds"])


def documented(start: str) -> str:
    """The one command in docs/deployment.md that starts so, after any sudo."""
    manual = (HERE.parents[1] / "docs/deployment.md").read_text()
    (command,) = re.findall(rf"^(?:sudo )?({re.escape(start)}(?:.*\\\n)*.*)", manual, re.MULTILINE)
    return str(command)
