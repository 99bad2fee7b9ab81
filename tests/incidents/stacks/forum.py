"""HAProxy, before Apache's event MPM, before PHP-FPM, before MariaDB on a Unix socket."""

import shutil
import signal
import subprocess
import threading
from pathlib import Path

import faults
from faults import Context, incident
from testbed import Lab
from stack import Incident, Stack, free_ports

HAPROXY = """
global
    nbthread 2
    maxconn 200
    user nobody
defaults
    mode http
    timeout connect 5s
    timeout client 60s
    timeout server 5s
listen forum
    bind 127.0.0.1:{proxy}
    http-reuse always
    server httpd 127.0.0.1:{httpd}
"""

APACHE = """
ServerName localhost
Listen 127.0.0.1:{httpd}
PidFile httpd.pid
ErrorLog httpd.log
User nobody
Group nogroup
DocumentRoot {work}
MaxKeepAliveRequests 0
<Files forum.php>
    SetHandler proxy:fcgi://127.0.0.1:{php}
</Files>
"""

FPM = """
[global]
error_log = {work}/php.log
[forum]
user = nobody
group = nogroup
listen = 127.0.0.1:{php}
pm = static
pm.max_children = 8
php_admin_value[session.save_path] = {work}/sessions
"""

SCHEMA = """
create database forum; use forum;
create table posts (id int primary key, topic int, body text, index by_topic (topic));
insert into posts select seq, seq % 1000, repeat('x', 100) from seq_1_to_30000;
create table votes (topic int);
"""

APACHE_MODULES = ("mpm_event", "authz_core", "proxy", "proxy_fcgi")


def page(action: str) -> str:
    return f"/forum.php?do={action}&n={{n}}"


class Forum(Stack):
    front = "proxy"
    services = ["db", "php", "httpd", "proxy"]
    load = {page("read"): 40, page("vote"): 15, page("inbox"): 10, "/style.css": 30}

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab)
        self.ports = free_ports(self.services)
        self.socket = lab.work / "db/socket"
        self.client = ["mariadb", "--no-defaults", f"--socket={self.socket}"]
        self.has_schema = False
        modules = "".join(f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so\n" for name in APACHE_MODULES)
        for name, text in ("haproxy.cfg", HAPROXY), ("httpd.conf", modules + APACHE), ("fpm.conf", FPM), ("release", ""):
            (lab.work / name).write_text(text.format(work=lab.work, **self.ports))
        (lab.work / "style.css").write_text(500 * "p { margin: 0 }\n")
        shutil.copy(Path(__file__).with_suffix(".php"), lab.work)
        for name in "db", "sessions":
            (lab.work / name).mkdir()
            shutil.chown(lab.work / name, "nobody")

    def launch(self, service: str) -> None:
        work = self.lab.work
        commands: dict[str, list[object]] = {
            "db": ["mariadbd", "--no-defaults", "--user=nobody", f"--datadir={work / 'db'}", f"--socket={self.socket}",
                   "--bind-address=127.0.0.1", f"--port={self.ports['db']}", "--skip-grant-tables", "--innodb-log-file-size=16M"],
            "php": [max(Path("/usr/sbin").glob("php-fpm*")), "--nodaemonize", "--fpm-config", work / "fpm.conf"],
            "httpd": ["setsid", "apache2", "-d", work, "-f", "httpd.conf", "-DFOREGROUND"],
            "proxy": ["haproxy", "-db", "-f", "haproxy.cfg"],
        }
        self.lab.group(service).spawn(commands[service])

    def start(self, service: str) -> None:
        super().start(service)
        if service == "db" and not self.has_schema:
            self.sql(SCHEMA)
            self.has_schema = True

    def sql(self, statements: str) -> None:
        subprocess.run([*self.client, "-e", statements], check=True)

    def job_within_the_quota(self) -> Incident:
        @incident("a job that eats the quota", "cpu-limit", "db", "db")
        def staged() -> Context:
            db = self.lab.group("db")
            db.limit_cpu(0.25)
            job = db.spawn(["sha256sum", "/dev/zero"])
            yield
            job.kill()
            db.limit_cpu(None)

        return staged

    def checksums_next_door(self) -> Incident:
        @incident("checksums next door", "cpu-neighbour", "php", "batch")
        def staged() -> Context:
            batch = self.lab.group("batch")
            batch.weigh(50)
            with faults.alone_on_a_cpu(self, "php", "batch"), faults.running(batch, *4 * [["sha256sum", "/dev/zero"]]):
                yield
            batch.weigh(1)

        return staged

    def table_lock(self) -> Incident:
        @incident("a dump's table lock", "lock", "db")
        def staged() -> Context:
            rounds = 100 * "lock tables forum.votes read; do sleep(0.4); unlock tables; do sleep(0.05);"
            with faults.running(self.lab.group("batch"), [*self.client, "-e", rounds]):
                yield

        return staged

    def crowd(self, name: str, reason: str, action: str, rate: float) -> Incident:
        @incident(name, reason, "php")
        def staged() -> Context:
            with faults.more_load(self, {page(action): rate}):
                yield

        return staged

    def hashing_release(self) -> Incident:
        @incident("a hash for every page", "more-cpu", "php")
        def staged() -> Context:
            (self.lab.work / "release").write_text("hashes")
            yield
            (self.lab.work / "release").write_text("")

        return staged

    def lost_index(self) -> Incident:
        @incident("a lost index", "more-cpu", "db")
        def staged() -> Context:
            self.sql("alter table forum.posts alter index by_topic ignored")
            yield
            self.sql("alter table forum.posts alter index by_topic not ignored")

        return staged

    def stutter(self) -> Incident:
        """As cpulimit does it."""

        @incident("stops and starts", "stopped", "httpd")
        def staged() -> Context:
            httpd, done = self.lab.group("httpd"), threading.Event()

            def alternate() -> None:
                while not done.wait(0.1):
                    httpd.signal(signal.SIGSTOP)
                    done.wait(0.15)
                    httpd.signal(signal.SIGCONT)

            thread = threading.Thread(target=alternate, daemon=True)
            thread.start()
            yield
            done.set()
            thread.join()

        return staged

    def incidents(self) -> list[Incident]:
        return [
            self.job_within_the_quota(),
            self.checksums_next_door(),
            self.table_lock(),
            self.hashing_release(),
            self.stutter(),
            self.crowd("uploads hold a session", "lock", "upload", 2.5),
            self.lost_index(),
            faults.disk_limit(self, "db", 8),
            self.crowd("a storm of logins", "saturated", "login", 25 * len(self.lab.cpus)),
            self.crowd("long polls fill the pool", "reply", "poll", 10),
        ]


def make(lab: Lab) -> Stack:
    return Forum(lab)
