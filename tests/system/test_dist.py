"""The tarball of `make dist`, in a root file system that has nothing else but busybox."""

import json
import shutil
import subprocess

import pytest
from installed import make
from screen import Screen
from support import CGLOAD

ENTER = """
mount -t proc proc "$0/proc" && mount --rbind /sys "$0/sys" && mount --rbind /dev "$0/dev" &&
exec chroot "$0" "$@"
"""


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """The start of a command line that runs in that root, where cgperf is a link in /bin."""
    root = tmp_path_factory.mktemp("bare")
    root.chmod(0o755)
    for folder in "bin", "dev", "opt with spaces", "proc", "sys":
        (root / folder).mkdir()
    shutil.copy("/bin/busybox", root / "bin")
    shutil.copy(CGLOAD, root / "bin")
    for applet in "sh", "readlink":
        (root / "bin" / applet).symlink_to("busybox")
    make("dist", f"DIST_OUTPUT={root}")
    (tarball,) = root.glob("cgperf-*.tar.gz")
    subprocess.run(["tar", "-xf", tarball, "-C", root / "opt with spaces"], check=True)
    (launcher,) = root.glob("opt with spaces/cgperf-*/cgperf")
    (root / "bin/cgperf").symlink_to("/" / launcher.relative_to(root))
    assert (launcher.parent / "licenses/libc6").exists() and (launcher.parent / "kubectl-cgperf").exists()
    return ["unshare", "--mount", "sh", "-c", ENTER, root]


def test_it_counts(bare, subtree):
    stat = ["/bin/cgperf", "stat", "-e", "page-faults", "-G", subtree.path("app"), "--format=json", "-o", "-"]
    output = subprocess.check_output([*bare, *stat, "--", "/bin/cgload", "faults", subtree.make("app"), "10000"])
    assert 10000 <= json.loads(output)["events"]["page-faults"]["value"] < 10100


def test_top_draws_and_starts_a_profile(bare, subtree, tmp_path):
    with subprocess.Popen([CGLOAD, "spin", subtree.make("hog"), "60000"], stdout=subprocess.DEVNULL) as hog:
        screen = Screen(tmp_path, [*bare, "/bin/cgperf", "top", "-I", 200, "-G", subtree.path("hog")], (160, 40))
        try:
            screen.wait_for_text("hog")
            screen.press("p")
            screen.wait(lambda lines: any("cgload" in line for line in lines[1:]), "the profile")
        finally:
            screen.close()
            hog.kill()


def test_it_does_not_advise_giving_capabilities_to_the_loader(bare):
    result = subprocess.run(["setpriv", "--bounding-set=-bpf,-perfmon", *bare[:4],
                             ENTER.replace("exec ", "exec setpriv --bounding-set=-sys_admin "), bare[-1],
                             "/bin/cgperf", "stat", "--duration=10ms"], capture_output=True, text=True)
    assert result.returncode == 1 and "sudo" in result.stderr and "setcap" not in result.stderr
