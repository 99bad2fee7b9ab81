"""The shop's WSGI application. A file named `release` says which of its flaws is deployed."""

import fcntl
import importlib
import os
import random
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

psycopg2, pymemcache, redis = (importlib.import_module(name) for name in ("psycopg2", "pymemcache", "redis"))
PORTS = {name: int(os.environ[f"{name.upper()}_PORT"]) for name in ("db", "cache", "sessions")}
PAGE = " ".join(f"item-{random.randrange(5000)}" for _ in range(2000)).encode()
BUSY_SCRIPT = "local x = 0 for i = 1, 1500000 do x = x + i end return 1"

local = threading.local()


def connections() -> Any:
    if not getattr(local, "db", None):
        local.sessions = pymemcache.Client(("127.0.0.1", PORTS["sessions"]), no_delay=True)
        local.cache = redis.Redis("127.0.0.1", PORTS["cache"])
        database = psycopg2.connect(host="127.0.0.1", port=PORTS["db"], user="postgres")
        database.autocommit = True
        local.db = database.cursor()
    return local


def compute(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(500))


def page(release: str) -> None:
    own = connections()
    own.sessions.get("session")
    own.cache.incr("views")
    own.db.execute("select count(*) from items where id = any(%s)", ([random.randrange(400000) for _ in range(120)],))
    if release == "slow-code":
        compute(0.008)
    elif release == "sleeps":
        time.sleep(0.1)
    elif release == "slow-query":
        own.db.execute("select pg_sleep(0.1)")


def order(_release: str) -> None:
    with open("orders.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        connections().db.execute("insert into orders values (now())")


HANDLERS: dict[str, Callable[[str], object]] = {
    "/page": page,
    "/order": order,
    "/render": lambda _: compute(0.03),
    "/report": lambda _: connections().db.execute("select sum(sqrt(n)) from generate_series(1, 150000) n"),
    "/rank": lambda _: connections().cache.eval(BUSY_SCRIPT, 0),
}


def application(environ: dict[str, str], start_response: Callable[..., object]) -> list[bytes]:
    try:
        HANDLERS[environ["PATH_INFO"]](Path("release").read_text())
    except (OSError, psycopg2.Error, redis.RedisError, pymemcache.MemcacheError):
        local.db = None
        start_response("503 Service Unavailable", [("Content-Length", "0")])
        return []
    start_response("200 OK", [("Content-Type", "text/html"), ("Content-Length", str(len(PAGE)))])
    return [PAGE]
