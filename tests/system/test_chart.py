"""The Helm chart, as Helm renders it. tests/runtimes installs it in a cluster."""

import base64
import json
import shutil
import subprocess

import pytest
import yaml
from support import CGPERF, ROOT

DEPLOY = ROOT / "deploy"
OPERATOR = "--api-versions=monitoring.coreos.com/v1/PodMonitor"


@pytest.fixture(scope="module")
def helm(tmp_path_factory):
    if not shutil.which("helm") and not shutil.which("micromamba"):
        pytest.skip("needs Helm, or micromamba to fetch it")
    program = subprocess.check_output([ROOT / "scripts/fetch-helm"], text=True).strip()
    home = {"HOME": str(tmp_path_factory.mktemp("helm")), "KUBECONFIG": "/dev/null"}
    return lambda *arguments: subprocess.check_output([program, *arguments], text=True, env=home)


@pytest.fixture
def render(helm):
    def objects_by_kind(*options):
        text = helm("template", "any", DEPLOY / "chart", "--namespace=watch", "--kube-version=1.30.0", *options)
        return {each["kind"]: each for each in yaml.safe_load_all(text) if each}

    return objects_by_kind


def pod_of(objects):
    return objects["DaemonSet"]["spec"]["template"]["spec"]


def secret_of(objects):
    """The Secret and the key that the collector's --token-file leads to."""
    collector = pod_of(objects)["containers"][0]
    (path,) = [word.split("=")[1] for word in collector["args"] if word.startswith("--token-file=")]
    directory, key = path.rsplit("/", 1)
    (name,) = [mount["name"] for mount in collector["volumeMounts"] if mount["mountPath"] == directory]
    (secret,) = [volume["secret"] for volume in pod_of(objects)["volumes"] if volume["name"] == name]
    assert not secret.get("optional")
    return {"name": secret["secretName"], "key": key}


def test_the_manifest_is_made_from_the_chart_of_this_release(helm):
    made = subprocess.check_output([ROOT / "packaging/make-manifest"], text=True)
    kept = (DEPLOY / "kubernetes/daemonset.yaml").read_text()
    assert list(yaml.safe_load_all(made)) == list(yaml.safe_load_all(kept)), "run `make manifest`"
    objects = {each["kind"]: each for each in yaml.safe_load_all(kept)}
    assert secret_of(objects) and "Secret" not in objects

    helm("lint", "--strict", DEPLOY / "chart")
    chart = yaml.safe_load((DEPLOY / "chart/Chart.yaml").read_text())
    version = subprocess.check_output([CGPERF, "--version"], text=True).split()[1]
    assert chart["version"] == chart["appVersion"] == version


def test_each_install_has_a_token_of_its_own_and_a_policy(render):
    first, second = render(), render()
    assert set(first) == {"DaemonSet", "Secret", "NetworkPolicy", "PriorityClass", "Role"}
    assert secret_of(first) == {"name": first["Secret"]["metadata"]["name"], "key": "token"}
    tokens = {base64.b64decode(each["Secret"]["data"]["token"]) for each in (first, second)}
    assert [len(token) for token in tokens] == [48, 48]
    template = first["DaemonSet"]["spec"]["template"]
    assert template["metadata"] != second["DaemonSet"]["spec"]["template"]["metadata"]
    policy = first["NetworkPolicy"]["spec"]
    assert policy["podSelector"]["matchLabels"] == template["metadata"]["labels"]
    assert policy["ingress"][0]["from"] and "egress" not in policy
    assert "ingress" not in render("--set-json=networkPolicy.from=[]")["NetworkPolicy"]["spec"]


def test_queries_run_unprivileged_under_a_limit_of_their_own(render):
    template = render()["DaemonSet"]["spec"]["template"]
    collector, query = template["spec"]["containers"]
    assert template["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"] == query["name"]
    assert query["resources"]["limits"]["memory"] and query["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    shared = [mount | {"readOnly": True} for mount in collector["volumeMounts"] if mount["name"] in ("socket", "history")]
    assert query["volumeMounts"] == shared


def test_the_operator_gets_a_monitor_the_rules_and_the_dashboard(render):
    objects = render(OPERATOR, "--set=tokenSecret=mine,monitoring.labels.release=stack")
    assert "Secret" not in objects
    (endpoint,) = objects["PodMonitor"]["spec"]["podMetricsEndpoints"]
    assert endpoint["honorLabels"] and endpoint["authorization"]["credentials"] == secret_of(objects)
    assert {"action": "replace", "targetLabel": "job", "replacement": "cgperf"} in endpoint["relabelings"]
    assert objects["PrometheusRule"]["spec"] == yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())
    assert json.loads(objects["ConfigMap"]["data"]["cgperf.json"]) == json.loads((DEPLOY / "grafana/cgperf.json").read_text())
    assert [objects[kind]["metadata"]["labels"]["release"] for kind in ("PodMonitor", "PrometheusRule")] == ["stack"] * 2


def test_the_values_for_stricter_and_older_nodes(render):
    objects = render("--set=seccompProfile=Unconfined,seLinuxType=spc_t,extraCapabilities={SYS_RESOURCE}",
                     "--set=priorityClassName=system-node-critical", "--kube-version=1.29.4-eks")
    pod = pod_of(objects)
    assert pod["securityContext"] == {"seccompProfile": {"type": "Unconfined"}, "seLinuxOptions": {"type": "spc_t"}}
    assert pod["containers"][0]["securityContext"]["capabilities"]["add"] == ["BPF", "PERFMON", "SYS_RESOURCE"]
    assert pod["priorityClassName"] == "system-node-critical" and "PriorityClass" not in objects
    assert "recursiveReadOnly" not in json.dumps(pod)
