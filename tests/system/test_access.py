"""Who may read /metrics: local users, the Host header, the bearer token and TLS."""

import http.client
import socket
import ssl
import subprocess
from contextlib import closing, contextmanager

import pytest
from scraper import prometheus
from serving import serve
from support import cgperf

ANN, BOB, PROMETHEUS, NOBODY, NAMELESS = 61001, 61002, 61003, 65534, 61999
ETC = {
    "passwd": f"root:x:0:0::/:\nann:x:{ANN}:100::/:\nbob:x:{BOB}:61000::/:\nnobody:x:{NOBODY}:65534::/:\n",
    "group": "root:x:0:\ncgperf:x:61000:ann\nops:x:61001:nobody\n",
    "hosts": "127.0.1.1 node.example.org node\n",
}


@contextmanager
def serve_on_a_new_host(directory, *options):
    """With its own network, users, groups and hosts. Their files are in the directory."""
    for name, text in ETC.items():
        (directory / name).write_text(text)
    script = f'for f in {" ".join(ETC)}; do mount --bind "$0/$f" /etc/$f; done; ip link set lo up; '
    script += 'ip address add 192.0.2.1 dev lo; exec "$@"'
    wrapper = ["unshare", "--mount", "--net", "sh", "-ec", script, directory]
    with serve(directory, "--depth=0", *options, wrapper=wrapper) as collector:
        yield collector


def get(collector, user, *options, address="127.0.0.1", path="/metrics"):
    """The status and the body that this user gets on the collector's host."""
    become = ["nsenter", f"--target={collector.process.pid}", "--net", f"--setuid={user}", "--setgid=65534"]
    curl = ["curl", "-qsSg", "--noproxy", "*", "-w", "%{http_code}", *options, f"http://{address}:{collector.port}{path}"]
    text = subprocess.check_output(become + curl, text=True)
    return int(text[-3:]), text[:-3]


def statuses(collector, *users, **where):
    return [get(collector, user, **where)[0] for user in users]


def test_only_those_who_may_query_and_prometheus_scrape_on_loopback(tmp_path):
    with serve_on_a_new_host(tmp_path) as collector:
        status, body = get(collector, NOBODY)
        assert status == 403 and "--scrape-user nobody" in body and "cgroup" not in body
        assert "refused a scrape: user nobody" in collector.log()
        assert f"--scrape-user {NAMELESS}" in get(collector, NAMELESS)[1]
        assert statuses(collector, 0, ANN, BOB, PROMETHEUS) == [200, 200, 200, 403]
        assert statuses(collector, NOBODY, path="/metrics/") == [403]
        assert get(collector, NOBODY, "--head")[0] == 403
        assert get(collector, NOBODY, path="/healthz") == (200, "ok\n")
        assert get(collector, NOBODY, path="/") == (200, "cgperf serves /metrics and /healthz\n")
        assert collector.log().count("refused") == 1

        (tmp_path / "passwd").write_text(ETC["passwd"] + f"prometheus:x:{PROMETHEUS}:100::/:\n")
        (tmp_path / "group").write_text(ETC["group"].replace("ann", ""))
        assert statuses(collector, PROMETHEUS, ANN) == [200, 403]


def test_users_and_the_group_can_be_chosen(tmp_path):
    config = tmp_path / "serve.conf"
    config.write_bytes(f"Scrape_User = bob , {NAMELESS}\r\n".encode())
    with serve_on_a_new_host(tmp_path, f"--config={config}", "--socket-group=ops") as collector:
        assert statuses(collector, NOBODY, BOB, NAMELESS, ANN) == [200, 200, 200, 403]
        config.write_text("scrape-user = anne\n")
        assert "there is no user 'anne'" in collector.reload()
        assert statuses(collector, BOB, ANN) == [200, 403]
        config.write_text("scrape-user = ann\n")
        assert collector.reload() == "reloaded\n"
        assert statuses(collector, BOB, ANN) == [403, 200]


@pytest.mark.parametrize(
    "listen, addresses",
    [(":0", ["127.0.0.1", "127.9.9.9", "[::1]"]), ("[::]:0", ["127.0.0.1", "[::1]", "[::ffff:127.0.0.1]"])],
)
def test_loopback_is_guarded_however_it_is_reached(tmp_path, listen, addresses):
    with serve_on_a_new_host(tmp_path, f"--listen={listen}") as collector:
        for address in addresses:
            assert statuses(collector, ANN, NOBODY, address=address) == [200, 403], address
        for source in "host!192.0.2.1", "if!lo":
            assert [get(collector, user, "--interface", source)[0] for user in (ANN, NOBODY)] == [200, 403]
        assert get(collector, NOBODY, "-H", "Host: cgperf.svc", address="192.0.2.1")[0] == 200


def test_a_foreign_host_header_is_refused(tmp_path):
    own = ["localhost", "LocalHost.:9579", "[::1]:9579", "10.1.2.3", "node.example.org:1", "Node", socket.gethostname()]
    foreign = ["example.org", "localhost.example.org:9579", "127.0.0.1.example.org", "[example.org]"]
    with serve_on_a_new_host(tmp_path) as collector:
        answers = {host: get(collector, 0, "-H", f"Host: {host}") for host in own + foreign}
        assert get(collector, 0, "--http1.0", "-H", "Host:")[0] == 200
    assert [host for host, (status, _) in answers.items() if status == 200] == own
    assert all(answers[host][0] == 403 and "ask for localhost" in answers[host][1] for host in foreign)


def ask(connection, authorization=None, path="/metrics"):
    connection.request("GET", path, headers={"Authorization": authorization} if authorization else {})
    response = connection.getresponse()
    response.body = response.read().decode()
    return response


def test_a_token_decides_alone_and_is_replaced_by_a_reload(tmp_path):
    token = tmp_path / "token"
    token.write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    with serve(tmp_path, "--depth=0", f"--token-file={token}") as collector:
        assert get(collector, NOBODY, "-H", "Authorization: Bearer s3cret", "-H", "Host: example.org")[0] == 200
        with closing(http.client.HTTPConnection("127.0.0.1", collector.port, timeout=20)) as kept:
            refusal = ask(kept)
            assert refusal.status == 401 and refusal.headers["WWW-Authenticate"].startswith("Bearer")
            assert "--token-file" in refusal.body and ask(kept, path="/healthz").status == 200

            token.write_text("\n")
            assert f"not reloaded; going on as before: {token}" in collector.reload()
            assert ask(kept, "Bearer s3cret").status == 200
            token.write_text("n3w")
            assert collector.reload() == "reloaded\n"
            assert [ask(kept, f"Bearer {each}").status for each in ("s3cret", "n3w")] == [401, 200]
        assert "s3cret" not in collector.log()


def make_certificate(directory, name):
    """Returns the paths of a certificate for 127.0.0.1, and of its key."""
    paths = directory / f"{name}.crt", directory / f"{name}.key"
    request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", *request.split(), "-subj", f"/CN={name}", "-out", paths[0], "-keyout", paths[1]]
    subprocess.run(command, check=True, capture_output=True)
    return paths


def trusting(collector, certificate):
    context = ssl.create_default_context(cafile=certificate)
    return closing(http.client.HTTPSConnection("127.0.0.1", collector.port, timeout=20, context=context))


def test_tls_and_its_rotation(tmp_path):
    old, new = make_certificate(tmp_path, "old"), make_certificate(tmp_path, "new")
    certificate, key, config = (tmp_path / name for name in ("crt", "key", "serve.conf"))
    certificate.write_bytes(old[0].read_bytes().replace(b"\n", b"\r\n"))
    key.write_bytes(old[1].read_bytes().replace(b"\n", b"\r\n"))
    config.write_text(f"tls-cert = {certificate}\ntls-key = {key}\n")
    with serve(tmp_path, "--depth=0", f"--config={config}") as collector:
        assert "serving https://" in collector.log()
        with pytest.raises(ConnectionError):
            collector.request("/metrics")
        with trusting(collector, old[0]) as kept:
            assert 'cgroup="/"' in ask(kept).body
            assert collector.reload() == "reloaded\n"
            certificate.write_text(new[0].read_text())
            assert "not reloaded" in collector.reload()
            assert ask(kept).status == 200

        key.write_text(new[1].read_text())
        assert collector.reload() == "reloaded\n"
        with trusting(collector, new[0]) as connection:
            assert 'cgroup="/"' in ask(connection).body
        with trusting(collector, old[0]) as connection, pytest.raises(ssl.SSLCertVerificationError):
            ask(connection)

        config.write_text("")
        assert collector.reload() == "reloaded\n"
        assert collector.request("/metrics").status == 200


def test_prometheus_scrapes_with_a_token_over_tls(tmp_path):
    (certificate, key), token = make_certificate(tmp_path, "node"), tmp_path / "token"
    token.write_text("s3cret\n")
    job = {"scheme": "https", "tls_config": {"ca_file": str(certificate)}, "authorization": {"credentials_file": str(token)}}
    with serve(tmp_path, "--depth=0", f"--token-file={token}", f"--tls-cert={certificate}", f"--tls-key={key}") as collector:
        with prometheus(tmp_path, collector, **job) as server:
            assert server.query('cgperf_cpu_seconds_total{cgroup="/"}')


def test_check_refuses_wrong_credentials(tmp_path):
    (certificate, key), (_, other_key) = make_certificate(tmp_path, "a"), make_certificate(tmp_path, "b")
    for options, cure in [
        ([f"--tls-cert={certificate}"], "both --tls-cert and --tls-key"),
        ([f"--tls-cert={certificate}", f"--tls-key={other_key}"], "do not match"),
        ([f"--tls-cert={key}", f"--tls-key={certificate}"], "give a certificate and its key"),
        ([f"--token-file={key}"], "holds one word"),
        ([f"--token-file={tmp_path}/none"], "cannot read"),
        (["--scrape-user=root,"], "there is no user ''"),
    ]:
        result = cgperf("serve", "--check", *options)
        assert result.returncode and cure in result.stderr and result.stderr.count("\n") == 1, result.stderr
        assert "PRIVATE" not in result.stderr
