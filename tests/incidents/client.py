"""Sends HTTP requests to loopback at random times, whether or not they are answered, and logs each."""

import argparse
import asyncio
import random
import re
import time
from pathlib import Path
from typing import TextIO

TIMEOUT = 2.0
MOST_AT_ONCE = 24
LIFETIME = 3600

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def read_reply(reader: asyncio.StreamReader) -> bool:
    head = await reader.readuntil(b"\r\n\r\n")
    if length := re.search(rb"(?i)content-length: *(\d+)", head):
        await reader.readexactly(int(length[1]))
    else:
        while size := int(await reader.readline(), 16):
            await reader.readexactly(size + 2)
        await reader.readline()
    return head.split()[1] == b"200"


class Client:
    def __init__(self, port: int, log: TextIO | None, pace: Path | None) -> None:
        self.port, self.log, self.pace = port, log, pace
        self.idle: list[Connection] = []
        self.running: set[asyncio.Task[None]] = set()

    async def exchange(self, path: str) -> bool:
        while self.idle and self.idle[-1][0].at_eof():
            self.idle.pop()[1].close()
        reader, writer = self.idle.pop() if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
        try:
            writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n".encode())
            good = await read_reply(reader)
        except BaseException:
            writer.close()
            raise
        self.idle.append((reader, writer))
        return good

    async def request(self, path: str, refused: bool) -> None:
        """A request that fails is logged as one that timed out."""
        start, good = time.time(), False
        try:
            good = not refused and await asyncio.wait_for(self.exchange(path.format(n=random.randrange(1000))), TIMEOUT)
        except (OSError, EOFError, ValueError, asyncio.TimeoutError):
            pass
        if self.log:
            print(f"{start:.3f} {time.time() - start if good else TIMEOUT:.6f} {path}", file=self.log, flush=True)

    async def run(self, load: dict[str, float]) -> None:
        end = time.monotonic() + LIFETIME
        due, checked, pace = time.monotonic(), 0.0, 1.0
        while (now := time.monotonic()) < end:
            if self.pace and now > checked + 0.1:
                checked, pace = now, float(self.pace.read_text() or pace)
            due = max(due, now - 0.1) + (random.expovariate(pace * sum(load.values())) if pace else 0.1)
            await asyncio.sleep(due - now)
            if pace:
                path = random.choices(list(load), list(load.values()))[0]
                task = asyncio.create_task(self.request(path, len(self.running) >= MOST_AT_ONCE))
                self.running.add(task)
                task.add_done_callback(self.running.discard)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--log", type=argparse.FileType("w"), help="gets the start, latency and path of each")
    parser.add_argument("--pace", type=Path, help="a file with a number by which the rates are multiplied")
    parser.add_argument("port", type=int)
    parser.add_argument("load", nargs="+", metavar="RATE=PATH")
    args = parser.parse_args()
    load = {path: float(rate) for rate, path in (item.split("=", 1) for item in args.load)}
    asyncio.run(Client(args.port, args.log, args.pace).run(load))


if __name__ == "__main__":
    main()
