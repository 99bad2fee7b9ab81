"""Builds Debian's QEMU with hooks for the model of a PMU in pmu/, once, into the cache."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import debian

HOOKS = Path(__file__).with_name("pmu")
PROGRAM = "qemu-system-x86_64"

DECLARATIONS = """#include "hooks.h"
void pmu_hook_state(CPUX86State *, int, uint64_t);
void pmu_hook_cpuid(CPUX86State *, uint32_t *, uint32_t *, uint32_t *, uint32_t *);
bool pmu_hook_msr(CPUX86State *, uint64_t *, bool);
void pmu_hook_rdpmc(CPUX86State *);
"""

# A file below target/i386, a pattern, and what takes the place of its first match.
EDITS = (
    ("cpu.h", r"^void cpu_sync_bndcs_hflags", DECLARATIONS + r"\g<0>"),
    ("cpu.h", r"HF_CPL_MASK\) \| cpl;", r"\g<0> pmu_hook_state(env, PMU_PRIVILEGE, cpl);"),
    ("helper.c", r"cr\[3\] = new_cr3;", r"\g<0> pmu_hook_state(env, PMU_ADDRESS_SPACE, new_cr3);"),
    ("tcg/sysemu/misc_helper.c", r"halted = 1;", r"\g<0> pmu_hook_state(env, PMU_HALTED, 1);"),
    ("tcg/sysemu/seg_helper.c", r"(^bool x86_cpu_exec_interrupt.*?)(switch \()",
     r"\1 pmu_hook_state(env, PMU_HALTED, 0); \2"),
    ("tcg/misc_helper.c", r"&eax, &ebx, &ecx, &edx\);", r"\g<0> pmu_hook_cpuid(env, \g<0>"),
    ("tcg/sysemu/misc_helper.c", r"(^void helper_wrmsr.*?)(switch \()",
     r"\1 if (!pmu_hook_msr(env, &val, true)) \2"),
    ("tcg/sysemu/misc_helper.c", r"(^void helper_rdmsr.*?)(switch \()",
     r"\1 if (!pmu_hook_msr(env, &val, false)) \2"),
    # rdpmc raised an exception, and must now return.
    ("tcg/misc_helper.c", r"G_NORETURN (void helper_rdpmc.*?)qemu_log_mask.*?^}",
     r"\1 pmu_hook_rdpmc(env); }"),
    ("helper.h", r"DEF_HELPER_FLAGS_1\(rdpmc.*?$", "DEF_HELPER_1(rdpmc, void, env)"),
    ("tcg/translate.c", r"(gen_helper_rdpmc.*?;).*?;", r"\1"),
    ("tcg/sysemu/meson.build", r"'tcg-cpu.c',", r"\g<0> 'qemu_hooks.c',"),
    ("../../meson.build", r"^subdir\('tests'\)", ""),
)

CONFIGURE = ("--target-list=x86_64-softmmu --without-default-features --without-default-devices "
             "--with-devices-x86_64=lab --enable-tcg --enable-fdt=system --disable-werror "
             "--disable-debug-info --disable-install-blobs --disable-stack-protector "
             "--disable-qom-cast-debug --enable-trace-backends=nop --with-git-submodules=ignore "
             "--firmwarepath=/usr/share/qemu:/usr/share/seabios")

# Optimising takes most of the time of a build, and a guest spends its own in a few files.
COMPILER = """#!/bin/sh
case $* in
*-c\\ ../tcg/* | *-c\\ ../accel/tcg/* | *-c\\ ../target/i386/tcg/* | *-c\\ ../util/q[hs]*.c | \\
*-c\\ ../softmmu/physmem.c | *-c\\ ../softmmu/icount.c) exec gcc "$@" -O1 ;;
*-c\\ ../* | *-c\\ qapi/*) exec gcc "$@" -O0 -w -U_FORTIFY_SOURCE ;;
esac
exec gcc "$@"
"""


def add_hooks(source: Path) -> None:
    target = source / "target/i386"
    shutil.copy(HOOKS / "hooks.h", target)
    shutil.copy(HOOKS / "qemu_hooks.c.in", target / "tcg/sysemu/qemu_hooks.c")
    for name, pattern, replacement in EDITS:
        text, matches = re.subn(pattern, replacement, (target / name).read_text(), 1, re.M | re.S)
        if not matches:
            raise debian.LabError(f"QEMU's {name} has changed: nothing matches {pattern}")
        (target / name).write_text(text)


def run(command: list[str], folder: Path) -> None:
    # A jobserver of the make that runs us would mean nothing to these.
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    done = subprocess.run(command, cwd=folder, env=environment, text=True, check=False,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise debian.LabError(f"{done.stdout[-4000:]}\ncannot build QEMU: {command[0]} failed")


def compile_in(source: Path) -> Path:
    (source / "configs/devices/x86_64-softmmu/lab.mak").write_text("CONFIG_Q35=y\nCONFIG_I440FX=y\n")
    compiler, out = source / "lab-cc", source / "out"
    compiler.write_text(COMPILER)
    compiler.chmod(0o755)
    out.mkdir()
    run(["../configure", f"--cc={compiler}", "--cxx=false", *CONFIGURE.split()], out)
    run(["ninja", f"-j{len(os.sched_getaffinity(0))}", PROGRAM], out)
    return out / PROGRAM


def build(into: Path) -> None:
    with tempfile.TemporaryDirectory(dir=debian.CACHE) as work:
        source = debian.source("qemu", Path(work))
        add_hooks(source)
        shutil.copy(compile_in(source), into)


def program() -> Path:
    recipe = [Path(__file__), HOOKS / "hooks.h", HOOKS / "qemu_hooks.c.in"]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in recipe)).hexdigest()[:8]
    return debian.cached(f"qemu-{digest}", build) / PROGRAM
