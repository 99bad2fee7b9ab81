"""Every source of names and unwinding tables that a program or its debug file can have."""

import http.server
import re
import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest
from profiling import CLOCK, build_c, build_go, in_cgroup, report, run, tool
from support import wait_for

NO_TABLES = "-fno-asynchronous-unwind-tables"


def profile(app, *options):
    return report(*CLOCK, *options, "--", app, "0.2")


def start_of(function, app):
    return int(re.search(rf"(\w+) [tT] {function}$", tool("nm", app), re.MULTILINE)[1], 16)


@pytest.mark.parametrize("cgo", [False, True])
def test_stripped_go_is_named_from_its_own_table(cgo, tmp_path):
    app = build_go(tmp_path / "app", cgo=cgo)
    assert ".symtab" not in tool("readelf", "-SW", app)
    ours = report(*CLOCK, "--", app, "0.5")
    assert ours.percent("main.total", "self") > 80
    # total has no frame, so frame pointers alone would skip its caller.
    assert ours.percent("main.checkout") > 80
    assert ours.percent_named() >= 95


@pytest.mark.parametrize("flags", ["-fuse-ld=lld", "-Wl,-z,pack-relative-relocs"])
def test_stripped_go_whose_pointers_are_left_to_the_loader(flags, tmp_path):
    app = build_go(tmp_path / "app", "-buildmode=pie", cgo=True, linker_flags=flags)
    ours = report(*CLOCK, "--", app, "0.3")
    assert min(ours.percent("main.total", "self"), ours.percent("main.checkout")) > 80


@pytest.mark.parametrize("kind", ["@function", "@notype"])
def test_a_dynamic_symbol_of_no_size(kind, tmp_path):
    """Assembly as in musl's memcpy: no size and no unwinding table, in a stripped library."""
    assembly = build_c(tmp_path / "total.s", "-S", "-fPIC", "-DONLY_TOTAL", NO_TABLES)
    text = re.sub(r"\t\.size.*", "", assembly.read_text())
    assembly.write_text(re.sub("[@%]function", kind, text))
    library = build_c(tmp_path / "libtotal.so", "-shared", "-s", source=assembly)
    assert re.search(r" 0 \w+ +GLOBAL .* total", tool("readelf", "--dyn-syms", library))
    ours = profile(build_c(tmp_path / "app", "-DNO_TOTAL", library))
    assert ours.percent("total", "self") > 90


def test_a_dynamic_symbol_of_no_size_does_not_name_distant_code(tmp_path):
    (tmp_path / "stub.s").write_text(".text; .globl stub; stub: .skip 1024\n")
    part = build_c(tmp_path / "total.o", "-c", "-DONLY_TOTAL", NO_TABLES)
    app = build_c(tmp_path / "app", "-DNO_TOTAL", "-Wl,--export-dynamic-symbol=stub,-z,noexecstack",
                  tmp_path / "stub.s", part)  # fmt: skip
    tool("strip", app)
    assert "stub" in tool("nm", "-D", app)
    assert profile(app).percent("[unknown]", "self") > 90


def test_code_without_a_table_is_not_charged_to_the_function_before_it(tmp_path):
    part = build_c(tmp_path / "total.o", "-c", "-DONLY_TOTAL", NO_TABLES)
    app = build_c(tmp_path / "app", "-DNO_TOTAL", part)
    assert start_of("checkout", app) < start_of("total", app)
    tool("strip", app)
    ours = profile(app)
    assert ours.percent("[unknown]", "self") > 90
    assert "it is stripped; install its debug package" in ours.messages


def test_code_without_a_symbol_is_not_charged_to_the_function_before_it(tmp_path):
    app = build_c(tmp_path / "app")
    place = f"app+{start_of('total', app):#x}"
    tool("strip", "-N", "total", app)
    assert profile(app).percent(place, "self") > 90


def test_symbols_only_in_gnu_debugdata(tmp_path):
    app, mini = build_c(tmp_path / "app"), tmp_path / "mini"
    tool("objcopy", "--only-keep-debug", app, mini)
    tool("xz", mini)
    tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={mini}.xz", app)
    ours = profile(app)
    assert min(ours.percent("total", "self"), ours.percent("checkout")) > 90


@pytest.mark.parametrize("way", ["auto", "dwarf"])
@pytest.mark.parametrize("separate", [False, True])
def test_unwinding_tables_only_in_debug_frame(way, separate, tmp_path):
    app = build_c(tmp_path / "app", "-g", "-fomit-frame-pointer", NO_TABLES)
    assert ".debug_frame" in tool("readelf", "-SW", app)
    if separate:
        tool("objcopy", "--only-keep-debug", "--compress-debug-sections", app, f"{app}.debug")
        tool("objcopy", "--strip-all", f"--add-gnu-debuglink={app}.debug", app)
    ours = profile(app, "--call-graph", way)
    assert min(map(ours.percent, ["checkout", "main", "_start"])) > 90


@pytest.mark.parametrize("when", ["before", "during"])
def test_text_that_was_moved_to_anonymous_memory(when, subtree, tmp_path):
    app = build_c(tmp_path / "app", "-DMOVE_TEXT")
    if when == "during":
        ours = profile(app)
    else:
        with subprocess.Popen(in_cgroup(subtree.directory, app, "100")) as process:
            try:
                maps = f"/proc/{process.pid}/maps"
                wait_for(lambda: "r-xp 00000000 00:00 0 \n" in tool("cat", maps), "the move")
                ours = report(*CLOCK, "-G", subtree.path(), "--duration", "300ms")
            finally:
                process.kill()
    assert min(ours.percent("total", "self"), ours.percent("main")) > 90


def test_the_leaf_of_a_precise_event_is_the_running_function(tmp_path):
    ours = report("-e", "cpu-clock:p", "-F", "1999", "--", build_c(tmp_path / "app"), "0.2")
    assert min(ours.percent("total", "self"), ours.percent("main")) > 90
    reads = ("dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=30")
    ours = report("-e", "cpu-clock:p", "-F", "1999", "--call-graph", "fp", "--", *reads)
    assert ours.percent("vfs_read") > 50
    assert ours.percent("[unknown]", "self") < 5


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_inlined_functions(compiler, tmp_path):
    app = build_c(tmp_path / "app", "-g", compiler=compiler)
    folded = run(*CLOCK, "--format", "folded", "-o", "-", "--", app, "0.2").stdout
    heaviest = max(folded.splitlines(), key=lambda line: int(line.split()[-1]))
    assert ";main;checkout;total;add_tax " in heaviest
    ours = profile(app, "--no-inline")
    assert ours.percent("total", "self") > 90
    assert "add_tax" not in ours.values("symbol")


@contextmanager
def debug_server(files):
    """Answers as debuginfod does, on loopback. Yields its URL and the paths that were asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


@pytest.fixture
def stripped(tmp_path, monkeypatch):
    """A stripped program, the path of its debug file on a server, and that file's contents."""
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    app = build_c(tmp_path / "app", "-g", "-Wl,--build-id")
    debug = app.read_bytes()
    tool("strip", app)
    build_id = re.search(r"ID: (\w+)", tool("readelf", "-n", app))[1]
    return app, f"/buildid/{build_id}/debuginfo", debug


@pytest.mark.parametrize("way", ["auto", "dwarf"])
def test_no_build_id_is_sent_unasked(way, stripped, tmp_path, monkeypatch):
    """The second program's DWARF points to a shared file, which libdw might go looking for."""
    app, path, debug = stripped
    (tmp_path / "link").write_bytes(b"/missing.debug\0" + bytes(range(20)))
    other = build_c(tmp_path / "other", "-g", "-Wl,--build-id=0x1234")
    tool("objcopy", f"--add-section=.gnu_debugaltlink={tmp_path / 'link'}", other)
    with debug_server({path: debug}) as (url, asked):
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        script = f"{app} 0.1; {other} 0.1; echo $DEBUGINFOD_URLS >&2"
        ours = report(*CLOCK, "--call-graph", way, "--", "sh", "-c", script)
    assert asked == []
    assert not (tmp_path / "cache").exists()
    assert "--debuginfod" in ours.messages
    assert url in ours.messages, "the command keeps its environment"


def test_debuginfod_gives_names_and_inlines_and_is_cached(stripped, monkeypatch):
    app, path, debug = stripped
    with debug_server({path: debug}) as (url, asked):
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        for ours in profile(app, "--debuginfod"), profile(app, "--debuginfod"):
            assert min(ours.percent("add_tax", "self"), ours.percent("checkout")) > 90
    assert asked.count(path) == 1


def test_another_programs_debug_file_from_debuginfod_is_not_used(stripped, tmp_path, monkeypatch):
    app, path, _ = stripped
    other = build_c(tmp_path / "other", "-g", "-Wl,--build-id=0x1234")
    with debug_server({path: other.read_bytes()}) as (url, asked):
        monkeypatch.setenv("DEBUGINFOD_URLS", url)
        assert "total" not in profile(app, "--debuginfod").values("symbol")
    assert path in asked


def test_a_debuginfod_that_is_down_costs_one_warning(stripped, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        ours = profile(stripped[0], "--debuginfod")
    assert ours.rows
    assert ours.messages.count("debuginfod failed") == 1
