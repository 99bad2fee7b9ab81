"""
What the harness needs of a stack. To add one, put a module in stacks/ with a function
`make(lab) -> Stack`, and add it to INCIDENT_STACKS in incidents.mk. To run only one, as --keep
needs, use `make test-incidents INCIDENT_STACKS=MODULE`.
"""

import socket
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from testbed import Lab, wait_for

HERE = Path(__file__).resolve().parent


@dataclass
class Incident:
    """`stage` gives a context in which it goes on. Services go by their names in the lab."""

    name: str
    reason: str  # as `why` should have it
    where: str
    stage: Callable[[], AbstractContextManager[object]]
    culprit: str | None = None  # checked only if it is given
    also: tuple[str, ...] = ()  # services that it hits in the same way, and so are right too


class Stack(ABC):
    front: str  # the service that is asked about, which speaks HTTP
    services: list[str]  # in the order in which they start
    ports: dict[str, int]  # on loopback; a service is ready once its port is open
    load: dict[str, float]  # requests a second for each path; {n} becomes a random number below 1000

    def __init__(self, lab: Lab) -> None:
        self.lab = lab

    @abstractmethod
    def launch(self, service: str) -> None:
        """Spawns it in lab.group(service). This is called again after it was killed."""

    @abstractmethod
    def incidents(self) -> list[Incident]:
        """faults.py has those that any service can be given."""

    def start(self, service: str) -> None:
        self.launch(service)
        wait_for(service, lambda: is_open(self.ports[service]))

    def start_client(self, group: str, load: dict[str, float], *options: object) -> "subprocess.Popen[bytes]":
        rates = [f"{rate}={path}" for path, rate in load.items()]
        return self.lab.group(group).spawn([sys.executable, HERE / "client.py", *options, self.ports[self.front], *rates])


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def free_ports(names: list[str]) -> dict[str, int]:
    probes = {name: socket.create_server(("127.0.0.1", 0)) for name in names}
    ports = {name: probe.getsockname()[1] for name, probe in probes.items()}
    for probe in probes.values():
        probe.close()
    return ports
