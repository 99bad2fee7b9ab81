"""Each runtime in a container, by the recipe that the manual and the warning give for it.

`make test-languages` runs this. Python 3.12 and a recent Go come from fetch-languages.
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from containers import Container
from profiling import PROGRAMS, build_c, build_go, in_cgroup, report, sampling, tool
from support import ROOT, wait_for

MANUAL = " ".join((ROOT / "docs/profile.md").read_text().split())
HOST_DIRECTORIES = ("/usr", "/lib", "/lib64", "/etc", "/sys/kernel/mm")


class ContainerWithMounts(Container):
    """Has some of the host's directories, read-only, in place of an image's."""

    def __init__(self, *arguments, mounts, **more):
        self.mounts = mounts
        super().__init__(*arguments, **more)

    def _spec(self, annotations):
        spec = super()._spec(annotations)
        spec["mounts"] += [
            {"destination": inside, "source": str(outside), "options": ["bind", "ro"]}
            for inside, outside in self.mounts
        ]
        return spec


@pytest.fixture(scope="module")
def conda():
    return Path(tool(ROOT / "tests/system/fetch-languages").strip())


@pytest.fixture
def profile(subtree, tmp_path_factory, conda):
    """Profiles a shell command in a new container, with no option but the rate."""

    def run(command, app=None):
        directory = tmp_path_factory.mktemp("container")
        (directory / "host").mkdir()
        hosts = [(path, Path(path).resolve()) for path in HOST_DIRECTORIES if Path(path).exists()]
        mounts = [*hosts, ("/opt/conda", conda), ("/src", PROGRAMS)]
        files = {"/app": app} if app else {}
        with sampling("-F", "999", "--container", "web", "--host-root", directory / "host") as ours:
            with ContainerWithMounts(subtree, directory, "web", files=files, mounts=mounts) as web:
                (web.rootfs / "tmp").mkdir(exist_ok=True)
                web.run(f"PATH=/bin:/usr/bin; {command}")
        print(f"{ours.percent_named():.1f}% named: {command}")
        return ours

    return run


def assert_named(ours, leaf, *callers, share=50):
    """The names are regular expressions. `share` leaves room for the runtime's start."""
    assert ours.percent_named() >= 95
    assert "no name" not in ours.messages
    assert ours.rows[0]["truncated"] < 0.05 * ours.rows[0]["samples"]
    for pattern in leaf, *callers:
        names = [name for name in ours.values("symbol") if re.search(pattern, name)]
        assert max(map(ours.percent, names), default=0) > share, pattern


def assert_recipe(ours, *parts):
    for part in parts:
        assert part in ours.messages
        assert part in MANUAL


@pytest.mark.parametrize(("cgo", "mode"), [(False, "exe"), (True, "exe"), (True, "pie")])
@pytest.mark.parametrize("source", ["debian", "conda"])
def test_go(source, cgo, mode, profile, conda, tmp_path):
    go = conda / "bin/go" if source == "conda" else "/usr/bin/go"
    app = build_go(tmp_path / "app", f"-buildmode={mode}", go=go, cgo=cgo)
    assert_named(profile("/app 2", app), r"^main\.total$", r"^main\.checkout$", r"^main\.main$")


@pytest.mark.parametrize("source", ["debian", "conda"])
def test_go_linked_by_lld(source, profile, conda, tmp_path):
    go = conda / "bin/go" if source == "conda" else "/usr/bin/go"
    app = build_go(tmp_path / "app", "-buildmode=pie", go=go, cgo=True, linker_flags="-fuse-ld=lld")
    assert_named(profile("/app 2", app), r"^main\.total$", r"^main\.checkout$", r"^main\.main$")


def check_stripped_and_not(profile, app, *names):
    assert_named(profile("/app 1", app), *names)
    tool("strip", app)
    assert_recipe(profile("/app 0.5", app), "debug package", "--debuginfod", "--debug-dir")


def test_rust(profile, tmp_path):
    tool("/usr/bin/rustc", "-O", "-o", tmp_path / "app", PROGRAMS / "shop.rs")
    names = "^shop::Basket::total$", "^shop::checkout$", "^shop::main$"
    check_stripped_and_not(profile, tmp_path / "app", *names)


def test_cxx(profile, tmp_path):
    app = build_c(tmp_path / "app", "-g", source="shop.cc", compiler="g++")
    names = "^shop::Basket::total$", "^shop::checkout$", "^main$", "^std::sort<|^sort<"
    check_stripped_and_not(profile, app, *names)


@pytest.mark.parametrize("linking", ["-static", "-pie"])
def test_musl(linking, profile, tmp_path):
    app = build_c(tmp_path / "app", linking, compiler="musl-gcc")
    check_stripped_and_not(profile, app, "^total$", "^checkout$", "^main$")


def test_musls_memcpy(profile, tmp_path):
    app = build_c(tmp_path / "app", "-fno-builtin", source="copy.c", compiler="musl-gcc")
    assert profile("/app", app).percent("memcpy", "self") > 80


@pytest.mark.parametrize("recipe", ["{} -X perf", "PYTHONPERFSUPPORT=1 {}"])
def test_python(recipe, profile):
    python = "/opt/conda/bin/python3"
    assert_recipe(profile(f"{python} /src/shop.py 0.5"), recipe.format("").strip())
    ours = profile(f"{recipe.format(python)} /src/shop.py 2")
    assert_named(ours, "^py::total:", "^py::checkout:", "^Py_BytesMain$")
    assert "only the interpreter" not in ours.messages


@pytest.mark.parametrize("more", ["", "--use-largepages=on"])
def test_node(more, profile):
    maps = "console.log(fs.readFileSync('/proc/self/maps', 'utf8').split('[heap]')[0])"
    if more and not re.search(r"r-xp \S+ 00:00 0 ", tool("node", more, "-e", maps)):
        pytest.skip("this node, or this kernel, does not move text to huge pages")
    recipe = "--perf-basic-prof --interpreted-frames-native-stack"
    assert_recipe(profile(f"node {more} /src/shop.js 1"), recipe)
    ours = profile(f"node {more} {recipe} /src/shop.js 3")
    assert_named(ours, r"total /src/shop\.js", r"checkout /src/shop\.js", "^node::Start$")


def test_java(profile, tmp_path):
    flag, dump = "-XX:+PreserveFramePointer", "jcmd PID Compiler.perfmap"
    tool("javac", "-d", tmp_path, PROGRAMS / "Shop.java")
    jar = shutil.make_archive(tmp_path / "shop", "zip", tmp_path, "Shop.class")

    def run(flags, last):
        started = f"java {flags} -cp /app Shop & until [ -e /tmp/ready ]; do sleep 0.1; done"
        return profile(f"{started}; sleep {last}; kill $!; wait; true", jar)

    assert_recipe(run("", "1"), flag, dump)
    ours = run(flag, f"20; {dump.replace('PID', '$!')}")
    assert_named(ours, r"Shop\.total", "^JavaMain$")
    assert flag not in ours.messages


def not_idle(subtree):
    return report("--off-cpu", "--hide-idle", "--sort", "comm,symbol", "-G", subtree.path(),
                  "--duration", "500ms")  # fmt: skip


def start_until_ready(subtree, *command):
    """The subtree's removal ends it."""
    process = subprocess.Popen(in_cgroup(subtree.directory, *command), stdout=subprocess.PIPE)
    assert process.stdout.readline().strip() == b"ready"


def test_java_threads_on_one_monitor_are_not_idle(subtree, tmp_path):
    tool("javac", "-d", tmp_path, PROGRAMS / "Tills.java")
    start_until_ready(subtree, "java", "-cp", tmp_path, "Tills")
    ours = not_idle(subtree)
    assert ours.nanoseconds("ObjectMonitor::enter") > 1.4e9
    assert not ours.values("comm") & {"VM Thread", "GC Thread#0", "Service Thread", "Signal Dispatch"}


def test_nodes_pools_are_idle_and_its_event_loop_awaits_a_reply(subtree):
    script = """const server = net.createServer({pauseOnConnect: true}).listen(0, '127.0.0.1', () =>
        net.connect(server.address().port, '127.0.0.1')
           .write('?', () => fs.readFile('/dev/null', () => console.log('ready'))))"""
    start_until_ready(subtree, "node", "-e", script)
    ours = not_idle(subtree)
    assert ours.nanoseconds("node::Start") > 0.45e9
    assert "uv_cond_wait" not in ours.values("symbol")


def test_a_postgresql_row_lock_is_not_idle(subtree):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    nobody = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
    with tempfile.TemporaryDirectory() as home:
        shutil.chown(home, 65534)
        tool(*nobody, programs / "initdb", "--no-sync", "-U", "shop", home, cwd=home)
        server = *nobody, programs / "pg_ctl", "start", "-D", home, "-l", f"{home}/log"
        tool(*in_cgroup(subtree.directory, *server, "-o", f"-h '' -k {home}"), cwd=home)
        client = programs / "psql", "-qAt", "-h", home, "-U", "shop", "postgres"
        tool(*client, "-c", "create table stock as select 1 as n")
        with subprocess.Popen(client, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdin.write(b"begin; update stock set n = 2 returning n;\n")
            holder.stdin.flush()
            holder.stdout.readline()
            waiter = subprocess.Popen([*client, "-c", "update stock set n = 3"])
            wait_for(lambda: tool(*client, "-c", "select 1 from pg_locks where not granted"), "the lock")
            ours = not_idle(subtree)
        waiter.wait()
        tool(*nobody, programs / "pg_ctl", "stop", "-D", home, cwd=home)
    assert ours.nanoseconds("XactLockTableWait") > 0.45e9
    assert ours.nanoseconds("pq_getbyte") == 0
    assert ours.nanoseconds("WalWriterMain") < 0.1e9
