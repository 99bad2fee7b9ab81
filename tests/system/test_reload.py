"""cgperf serve --reload, which is what `systemctl reload` runs."""

from serving import serve
from support import cgperf


def test_the_outcome_reaches_both_the_caller_and_the_gauge(tmp_path):
    config = tmp_path / "serve.conf"
    config.write_text("")
    cases = {"lingr = 5": "line 1", "socket-group = root": "takes a restart", "reload = 1": "command line", "depth = 1": ""}
    with serve(tmp_path, f"--config={config}", "-I", "50") as collector:
        for text, cause in cases.items():
            config.write_text(text)
            result = cgperf("serve", f"--config={config}", f"--reload={collector.process.pid}")
            assert result.returncode == bool(cause) and cause in result.stderr and bool(result.stderr) == bool(cause)
            assert collector.scrape().value("cgperf_config_last_reload_successful") == (not cause)


def test_a_pid_that_is_no_process_is_refused():
    # No pid is above 2^22.
    assert "cannot signal process 9999999" in cgperf("serve", "--reload=9999999").stderr
    assert cgperf("serve", "--reload=0").returncode == 2
