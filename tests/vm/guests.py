"""The machines of the lab, and the tests that run on each."""

from dataclasses import dataclass

LINUX_5_10 = "5.10.0-46"
LINUX_6_1 = "6.1.0-59"
LINUX_6_12 = "6.12.121+deb12"
# Its verifier rejects every program that calls bpf_perf_event_read_value().
LINUX_6_12_122 = "6.12.122+deb12"
KERNELS = [LINUX_5_10, LINUX_6_1, LINUX_6_12, LINUX_6_12_122]

X86 = "-M q35 -cpu Nehalem"
TWO_CPUS = f"{X86} -smp 2"
TWO_NODES = ("-object memory-backend-ram,id=m0,size=512M -numa node,cpus=0-3,memdev=m0 "
             "-object memory-backend-ram,id=m1,size=512M -numa node,cpus=4-7,memdev=m1")
WITH_SMT = f"{X86} -smp 8,sockets=2,cores=2,threads=2 {TWO_NODES}"
WITH_DIES = f"{X86} -smp 8,sockets=2,dies=2,cores=2,threads=1 {TWO_NODES}"
FOUR_OF_128 = f"{X86} -smp 4,maxcpus=128"
# On the host's clock, a stall between the readings of two clocks would pass for a wrong estimate.
OWN_TIME = f"{X86} -smp 1 -icount shift=3,sleep=off"
# An instruction takes 2 ns and two cycles. With a second CPU, counts would leak between them.
WITH_PMU = "-M virt -cpu cortex-a57,pmu=on -smp 1 -icount shift=1,sleep=off"

# Each serves one request after another.
SLOW_DISKS = " ".join(f"-drive driver=null-co,size=1G,if=virtio,throttling.bps-total={rate}"
                      for rate in (20_000_000, 4_000_000))
X86_WITH_DISKS = f"{X86} -smp 1 {SLOW_DISKS}"
ARM_WITH_DISKS = f"-M virt -cpu cortex-a57 -smp 1 {SLOW_DISKS}"


def modelled(cpu: str, smp: str) -> str:
    """An instruction takes 8 ns of virtual time, so the host's load changes no result."""
    return f"-M q35 -cpu {cpu},-hypervisor -smp {smp} -icount shift=3,sleep=off"


@dataclass(frozen=True)
class Model:
    """A PMU of pmu/model.c."""
    name: str
    hardware: str
    catalog: str  # its folder in the kernel's catalogue


MODELS = (
    Model("spr", modelled("Nehalem,model=143", "1"), "sapphirerapids"),
    Model("adl", modelled("Nehalem,model=151,level=0x1f", "4"), "alderlake"),
    Model("zen", modelled("EPYC,family=25,model=17,xlevel=0x80000022,check=off", "1"), "amdzen4"),
    Model("skx", modelled("Nehalem,model=85", "2,threads=2"), "skylakex"),
)


@dataclass(frozen=True)
class Guest:
    name: str  # starts with x86, pmu or arm64, which is how vm.mk knows what to build
    kernel: str
    hardware: str
    cgroups: str  # v2, hybrid or v1; see init
    tests: tuple[str, ...]  # programs below the build's tests/
    boot_options: str = ""
    needs_perf: bool = False
    model: Model | None = None
    timeout: float = 300  # seconds

    @property
    def arch(self) -> str:
        return "arm64" if self.name.startswith("arm64-") else "amd64"

    @property
    def machine(self) -> str:
        return "aarch64" if self.arch == "arm64" else "x86_64"


LIVE = ("live/test_totals", "live/test_cgroups", "live/test_events", "live/test_moves",
        "vm/test_kernel")
WAIT_CLOCK = ("live/test_wait_clock",)
BLAME = ("live/test_blame", "live/test_blame_limits") + WAIT_CLOCK
BLOCKED_TIME = ("vm/test_blocked_time",)
TASKS = ("live/test_tasks",)
THROTTLING = ("live/test_throttling",)
LEVELS = ("live/test_levels",)
DISKS = ("vm/test_disks",)
CULPRITS = ("vm/test_culprits",)
PRIVILEGE = ("vm/test_privilege",)  # last in its guest, which it locks down
BUDGET = ("vm/test_budget",)
SIBLINGS = ("vm/test_siblings",)
SLOWDOWN = ("vm/test_x86_slowdown",)
PLACES = ("vm/test_places",)
COUNTERS = ("vm/test_counters",)
X86_PMU = ("vm/test_x86_counts", "vm/test_x86_commands", "vm/test_x86_overhead")
PROFILE = ("vm/test_profile",)

GUESTS = {guest.name: guest for guest in (
    Guest("x86-5.10", LINUX_5_10, TWO_CPUS, "hybrid",
          LIVE + TASKS + THROTTLING + PROFILE + PRIVILEGE),
    Guest("x86-5.10-v2", LINUX_5_10, TWO_CPUS, "v2", BLAME + BLOCKED_TIME),
    Guest("x86-6.1", LINUX_6_1, TWO_CPUS, "v2", LIVE + BLAME + TASKS + THROTTLING + PRIVILEGE),
    Guest("x86-6.12", LINUX_6_12, TWO_CPUS, "v2", LIVE + BLAME + THROTTLING + PRIVILEGE),
    Guest("x86-6.12.122", LINUX_6_12_122, TWO_CPUS, "v2", LIVE + BLOCKED_TIME),
    Guest("x86-5.10-budget", LINUX_5_10, OWN_TIME, "v2", BUDGET),
    Guest("x86-6.12.122-budget", LINUX_6_12_122, OWN_TIME, "v2", BUDGET),
    Guest("x86-v1", LINUX_6_1, TWO_CPUS, "v1", LIVE + TASKS + PROFILE),
    Guest("x86-5.10-files", LINUX_5_10, TWO_CPUS, "v2", LEVELS + DISKS),
    Guest("x86-6.12-files", LINUX_6_12, TWO_CPUS, "v2", LEVELS + DISKS),
    Guest("x86-6.12-v1-io", LINUX_6_12, TWO_CPUS, "hybrid", DISKS, "psi=0"),
    Guest("arm64-6.1", LINUX_6_1, WITH_PMU, "v2", COUNTERS),
    Guest("arm64-6.12.122", LINUX_6_12_122, WITH_PMU, "v2", COUNTERS + PROFILE + WAIT_CLOCK),
    Guest("x86-smt", LINUX_6_1, WITH_SMT, "v2", PLACES + SIBLINGS, needs_perf=True),
    Guest("x86-dies", LINUX_6_12, WITH_DIES, "v2", PLACES, needs_perf=True),
    Guest("x86-hotplug", LINUX_6_1, FOUR_OF_128, "v2", ("vm/test_hotplug",),
          "isolcpus=3 nohz_full=3"),
    *(Guest(f"pmu-{model.name}", LINUX_6_12, model.hardware, "v2",
            X86_PMU + (SLOWDOWN + SIBLINGS if model.name == "skx" else ()),
            model=model, timeout=600)
      for model in MODELS),
)}

# Too slow for `make test-vm`.
SLOW_GUESTS = {guest.name: guest for guest in (
    Guest(f"pmu-{model.name}-plans", LINUX_6_12, model.hardware, "v2", ("vm/test_x86_plans",),
          model=model, timeout=900) for model in MODELS
)}

# For benchmarks. An instruction takes 1 ns of virtual time, and idle time is skipped.
BENCH_GUESTS = {"x86-bench": Guest("x86-bench", LINUX_6_12, f"{X86} -icount shift=0,sleep=off", "v2",
                                   (), timeout=7200)}

# For `make test-lost-time`. On arm64, replies need Linux 6.3.
BLOCKED = ("live/test_replies", "live/test_blocked")
SLEEPERS = ("lost_time/test_sleepers",)
LOST_TIME_GUESTS = {guest.name: guest for guest in (
    Guest("x86-5.10-blocked", LINUX_5_10, TWO_CPUS, "v2", BLOCKED + SLEEPERS, timeout=900),
    Guest("x86-6.1-blocked", LINUX_6_1, TWO_CPUS, "v2", BLOCKED),
    Guest("x86-6.12-blocked", LINUX_6_12, f"{TWO_CPUS} -m 6G", "v2", BLOCKED + SLEEPERS, timeout=1800),
    Guest("arm64-6.12-blocked", LINUX_6_12_122, "-M virt -cpu cortex-a57 -smp 2", "v2", BLOCKED),
    Guest("x86-5.10-culprits", LINUX_5_10, X86_WITH_DISKS, "v2", CULPRITS),
    Guest("x86-6.1-culprits", LINUX_6_1, X86_WITH_DISKS, "v2", CULPRITS),
    Guest("x86-6.12-culprits", LINUX_6_12, X86_WITH_DISKS, "v2", CULPRITS),
    Guest("arm64-6.12-culprits", LINUX_6_12_122, ARM_WITH_DISKS, "v2", CULPRITS),
)}
