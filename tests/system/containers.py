"""Real containers, started by runc within a test's own cgroup, and the files that name them."""

import json
import secrets
import shutil
import subprocess
import uuid
from pathlib import Path

# runc sees the test's subtree as the whole hierarchy, so it can change nothing outside it.
IN_SUBTREE = 'mount --bind "$0" /sys/fs/cgroup && exec runc "$@"'


class Container:
    """A busybox container that waits for commands, and ends on leaving a `with` block.

    It is laid out as Docker would, or with pod="NAMESPACE/NAME" as the kubelet and containerd
    would. Give cgperf `--host-root` with `host_root` to see its name. `files` maps a path in the
    container to a file that is copied there.
    """

    def __init__(self, subtree, directory, name, image="busybox:1.35", pod=None, files=None):
        self.id = secrets.token_hex(32)
        self.host_root = Path(directory) / "host"
        self._subtree = subtree
        self._state = Path(directory) / "runc"
        tasks = self.host_root / "run/containerd/io.containerd.runtime.v2.task"
        self._bundle = tasks / ("k8s.io" if pod else "moby") / self.id
        self.rootfs = self._bundle / "rootfs"
        annotations = self._as_kubernetes(name, image, pod) if pod else self._as_docker(name, image)
        self.path = subtree.path(self._cgroup)  # as cgperf prints it
        self._fill_rootfs(files or {})
        (self._bundle / "config.json").write_text(json.dumps(self._spec(annotations)))
        self._shell = None

    def _as_docker(self, name, image):
        self._cgroup = f"system.slice/docker-{self.id}.scope"
        config = self.host_root / f"var/lib/docker/containers/{self.id}/config.v2.json"
        config.parent.mkdir(parents=True)
        config.write_text(json.dumps({"Name": f"/{name}", "Config": {"Image": image}}))
        return {}

    def _as_kubernetes(self, name, image, pod):
        uid = str(uuid.uuid5(uuid.NAMESPACE_URL, pod))
        pod_slice = f"kubepods-pod{uid.replace('-', '_')}.slice"
        self._cgroup = f"kubepods.slice/{pod_slice}/cri-containerd-{self.id}.scope"
        namespace, pod_name = pod.split("/")
        keys = {
            "container-type": "container",
            "container-name": name,
            "image-name": image,
            "sandbox-name": pod_name,
            "sandbox-namespace": namespace,
            "sandbox-uid": uid,
        }
        return {f"io.kubernetes.cri.{key}": value for key, value in keys.items()}

    def _fill_rootfs(self, files):
        for inside, source in {"/bin/busybox": shutil.which("busybox"), **files}.items():
            target = self.rootfs / inside.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        for applet in ("sh", "dd", "sleep", "timeout"):
            (self.rootfs / "bin" / applet).symlink_to("busybox")

    def _spec(self, annotations):
        return {
            "ociVersion": "1.0.2",
            "root": {"path": "rootfs"},
            "process": {
                "args": ["/bin/sh"],
                "cwd": "/",
                "env": ["PATH=/bin", "PASSWORD=not-for-cgperf"],
                "user": {"uid": 0, "gid": 0},
            },
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
            ],
            "annotations": annotations,
            "linux": {
                "cgroupsPath": f"/{self._cgroup}",
                "namespaces": [{"type": kind} for kind in ("pid", "mount", "ipc", "network")],
            },
        }

    def _runc(self, *arguments):
        private = ["unshare", "--mount", "sh", "-c", IN_SUBTREE, self._subtree.directory]
        return [*private, "--root", self._state, *arguments]

    def __enter__(self):
        command = self._runc("run", "--bundle", self._bundle, self.id)
        pipe = subprocess.PIPE
        self._shell = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        self.run("true")
        return self

    def run(self, command):
        """Runs a shell command in the container, and waits for it unless it ends in `&`."""
        print(f"{{ {command}\n}} >&2; echo $?", file=self._shell.stdin, flush=True)
        assert self._shell.stdout.readline() == "0\n", f"{command} failed in the container"

    def __exit__(self, *_):
        """Ends it. runc removes its cgroup, and its bundle goes too, as containerd's would."""
        try:
            self._shell.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            subprocess.run(self._runc("delete", "--force", self.id), check=True)
            self._shell.communicate()
        shutil.rmtree(self._bundle)
