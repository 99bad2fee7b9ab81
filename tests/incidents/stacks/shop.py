"""nginx, before a threaded Python application in gunicorn, before PostgreSQL, Redis and memcached."""

import os
import random
import shutil
import signal
import subprocess
from pathlib import Path

import faults
from faults import Context, incident
from testbed import Lab, wait_for
from stack import Incident, Stack, free_ports

NGINX = """
daemon off; worker_processes 2; pid nginx.pid; error_log stderr crit; user nobody nogroup;
events {{}}
http {{
    access_log off; keepalive_requests 1000000; default_type text/html;
    client_body_temp_path nginx; proxy_temp_path nginx; fastcgi_temp_path nginx; uwsgi_temp_path nginx; scgi_temp_path nginx;
    gzip on; gzip_comp_level 1;
    upstream app {{ server 127.0.0.1:{app} max_fails=0; keepalive 32; }}
    server {{
        listen 127.0.0.1:{web} reuseport;
        root .;
        location / {{ proxy_pass http://app; proxy_http_version 1.1; proxy_set_header Connection ""; }}
        location /image/ {{ gzip {gzip_images}; gzip_comp_level 9; }}
        location /video/ {{ gzip off; }}
        location /download/ {{ gzip off; directio 4k; }}
        location /catalogue {{ gzip_comp_level 9; }}
    }}
}}
"""

SCHEMA = """
create table items as select id, repeat('x', 200) as name from generate_series(1, 400000) id;
create index on items (id) include (name);
create table orders (at timestamptz);
vacuum analyze;
checkpoint;
"""

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin"))
AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


def text(size: int) -> bytes:
    return " ".join(f"item-{random.randrange(5000)}" for _ in range(size // 9)).encode()[:size]


class Shop(Stack):
    front = "web"
    services = ["db", "cache", "sessions", "app", "web"]
    load = {"/page": 50, "/order": 15, "/image/{n}": 40, "/video/{n}": 25, "/download/{n}": 15}

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab)
        self.ports = free_ports(self.services)
        self.data = lab.work / "db"
        self.write_files()
        self.data.mkdir()
        shutil.chown(self.data, "nobody")
        initdb = [*AS_NOBODY, POSTGRES / "initdb", "--no-sync", "--username=postgres", "--auth=trust", self.data]
        single = [*AS_NOBODY, POSTGRES / "postgres", "--single", "-D", self.data, "postgres"]
        for command in initdb, single:
            child = lab.group("db").spawn(command, stdin=subprocess.PIPE)
            child.communicate(SCHEMA.encode() if command is single else b"")
            if child.returncode:
                raise RuntimeError(f"{command} failed")

    def write_files(self) -> None:
        """They leave the page cache, so that it is charged to the server that reads them."""
        work = self.lab.work
        (work / "catalogue").write_bytes(text(400 << 10))
        (work / "orders.lock").touch()
        (work / "release").touch()
        for folder, size, count in ("image", 48 << 10, 1), ("download", 64 << 10, 1), ("video", 2 << 20, 50):
            (work / folder).mkdir()
            for number in range(count):
                with (work / folder / str(number)).open("wb") as file:
                    file.write(text(min(size, 64 << 10)) * max(1, size >> 16))
                    file.flush()
                    os.fsync(file.fileno())
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            for number in range(count, 1000):
                os.link(work / folder / str(number % count), work / folder / str(number))

    def configure_web(self, gzip_images: bool) -> None:
        (self.lab.work / "nginx.conf").write_text(NGINX.format(gzip_images="on" if gzip_images else "off", **self.ports))

    def launch(self, service: str) -> None:
        work, port, group = self.lab.work, self.ports[service], self.lab.group(service)
        commands: dict[str, list[object]] = {
            "db": [*AS_NOBODY, POSTGRES / "postgres", "-D", self.data, "-h", "127.0.0.1", "-p", port, "-k", "", "-B", "4MB"],
            "cache": ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
            "sessions": ["memcached", "--user=nobody", "--listen=127.0.0.1", f"--port={port}", "--udp-port=0"],
            "app": ["gunicorn", "--threads=8", "--keep-alive=600", f"--bind=127.0.0.1:{port}",
                    f"--pythonpath={Path(__file__).parent}", "shop_app"],
            "web": ["nginx", "-p", work, "-c", "nginx.conf", "-e", "stderr"],
        }
        ports = {f"{name.upper()}_PORT": str(number) for name, number in self.ports.items()}
        if service == "web":
            self.configure_web(False)
            group.spawn(["sh", "-c", "cat video/? video/[1-4]? >/dev/null"]).wait()
        group.spawn(commands[service], env={**os.environ, **ports, "PYTHONDONTWRITEBYTECODE": "1"})
        if service == "db":
            wait_for(service, lambda: not subprocess.call([POSTGRES / "pg_isready", "-qh", "127.0.0.1", "-p", str(port)]))

    def release(self, flaw: str, reason: str, where: str) -> Incident:
        @incident(f"a release with {flaw}", reason, where)
        def staged() -> Context:
            (self.lab.work / "release").write_text(flaw)
            yield
            (self.lab.work / "release").write_text("")

        return staged

    def costly_setting(self) -> Incident:
        def reload(gzip_images: bool) -> None:
            self.configure_web(gzip_images)
            os.kill(int((self.lab.work / "nginx.pid").read_text()), signal.SIGHUP)

        @incident("compression of images", "more-cpu", "web")
        def staged() -> Context:
            reload(True)
            yield
            reload(False)

        return staged

    def incidents(self) -> list[Incident]:
        return [
            *(faults.cpu_limit(self, service) for service in ("web", "app", "db")),
            *(faults.cpu_neighbour(self, service) for service in ("web", "db")),
            faults.cpuset(self, "web", {"/catalogue": 40}),
            faults.cpuset(self, "db", {"/report": 120}),
            faults.overload(self, "web", {"/catalogue": 40 * len(self.lab.cpus)}),
            faults.overload(self, "app", {"/render": 60}),
            faults.overload(self, "cache", {"/rank": 300}),
            self.costly_setting(),
            self.release("slow-code", "more-cpu", "app"),
            *(faults.interrupts(self, service) for service in ("web", "app")),
            faults.disk_neighbour(self, "db", "web"),
            faults.disk_limit(self, "web", 10),
            faults.disk_limit(self, "db", 10),
            faults.memory_limit(self, "web", 0.4),
            faults.memory_limit(self, "db", 1.5),
            faults.file_lock(self, "app", self.lab.work / "orders.lock"),
            faults.frozen(self, "web"),
            faults.frozen(self, "db"),
            faults.stopped(self, "sessions"),
            self.release("sleeps", "reply", "app"),
            self.release("slow-query", "reply", "db"),
            *(faults.oom_kill(self, service) for service in ("cache", "web")),
        ]


def make(lab: Lab) -> Stack:
    return Shop(lab)
