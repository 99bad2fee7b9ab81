"""The CPU models of a catalogue, and a sysfs for each like the one its kernel would show."""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path

from scheduler import Pmu, read_rules

Entry = dict[str, str]

# The kernel's table of constraints and the general counters of a thread, for each kind of core.
INTEL_CORES = {
    (("gen", 2),): "bonnell",
    (("nehalem", 4),): "nehalemep nehalemex",
    (("westmere", 4),): "westmereep-dp westmereep-sp westmereex",
    (("snb", 4),): "sandybridge jaketown",
    (("ivb", 4),): "ivybridge ivytown",
    (("hsw", 4),): "haswell haswellx",
    (("bdw", 4),): "broadwell broadwellde broadwellx",
    (("skl", 4),): "skylake skylakex cascadelakex",
    (("icl", 8),): "icelake icelakex tigerlake rocketlake",
    (("glc", 8),): "sapphirerapids emeraldrapids graniterapids",
    (("slm", 2),): "silvermont knightslanding",
    (("slm", 4),): "goldmont goldmontplus elkhartlake snowridgex",
    (("grt", 6),): "alderlaken",
    (("grt", 8),): "sierraforest grandridge",
    (("glc", 8), ("grt", 6)): "alderlake",
    (("glc", 8), ("grt", 8)): "meteorlake",
    (("lnc", 10), ("skt", 8)): "lunarlake",
}
FORMATS = {
    "intel": "event=config:0-7 umask=config:8-15,40-47 edge=config:18 pc=config:19 any=config:21 "
    "inv=config:23 cmask=config:24-31 in_tx=config:32 in_tx_cp=config:33 offcore_rsp=config1:0-63 "
    "ldlat=config1:0-15 frontend=config1:0-23",
    "amd": "event=config:0-7,32-35 umask=config:8-15 edge=config:18 inv=config:23 "
    "cmask=config:24-31",
    "arm": "event=config:0-15",
}
UNCORE_TERMS = "umask edge inv cmask thresh ch_mask fc_mask rdwrmask enallcores enallslices "
UNCORE_TERMS += "sliceid threadmask tid_en occ_sel"
UNCORE_NAMES = {"CBO": "uncore_cbox", "SBO": "uncore_sbox", "QPI LL": "uncore_qpi",
                "UPI LL": "uncore_upi", "iMPH-U": "uncore_arb", "L3PMC": "amd_l3",
                "DFPMC": "amd_df", "UMCPMC": "amd_umc"}
TOPDOWN = "retiring bad-spec fe-bound be-bound heavy-ops br-mispredict fetch-lat mem-bound".split()
ATOM_TOPDOWN = {"retiring": 0xC2, "bad-spec": 0x73, "fe-bound": 0x71, "be-bound": 0x74}
TSX = {"cycles-t": "event=0x3c,in_tx=1", "cycles-ct": "event=0x3c,in_tx=1,in_tx_cp=1",
       "tx-start": "event=0xc9,umask=1", "el-start": "event=0xc8,umask=1"}


def read_entries(directory: Path, pattern: str = "*.json") -> list[Entry]:
    files = (json.loads(path.read_text()) for path in sorted(directory.glob(pattern)))
    return [entry for file in files if isinstance(file, list) for entry in file]


@dataclass
class Model:
    name: str
    cpuid: str
    vendor: str
    directory: Path
    standard: dict[str, Entry]  # what ArchStdEvent can name

    def entries(self) -> list[Entry]:
        return [self.standard.get(entry.get("ArchStdEvent", "").lower(), {}) | entry
                for entry in read_entries(self.directory)]

    def core_pmus(self, kernel_source: str) -> dict[str, Pmu]:
        if self.vendor != "intel":
            return {"cpu" if self.vendor == "amd" else "armv8_pmuv3_0": Pmu(self.vendor, 6)}
        cores = next(key for key, names in INTEL_CORES.items() if self.name in names.split())
        names = ["cpu"] if len(cores) == 1 else ["cpu_core", "cpu_atom"]
        return {name: Pmu("intel", general, read_rules(kernel_source, table))
                for name, (table, general) in zip(names, cores)}


def x86_cpuid(pattern: str, earlier: list[str]) -> str:
    """An id that the mapfile gives to this row, and to none before it."""
    vendor, family = pattern.split("-")[:2]
    ids = (f"{vendor}-{family}-{model:X}-{step:X}" for model in range(256) for step in (0, 7))

    def matches(row: str, cpuid: str) -> bool:
        return bool(re.fullmatch(row.replace("[:xdigit:]", "0-9A-F") + "(-.)?", cpuid))

    return next(i for i in ids if matches(pattern, i) and not any(matches(e, i) for e in earlier))


def read_models(catalog: Path) -> list[Model]:
    models: dict[str, Model] = {}
    for arch in "x86", "arm64":
        standard = {entry.get("EventName", entry.get("MetricName", "")).lower(): entry
                    for entry in read_entries(catalog / arch)}
        lines = (catalog / arch / "mapfile.csv").read_text().splitlines()
        rows = [row for row in csv.reader(lines) if row and re.match("Genuine|Auth|0x", row[0])]
        for number, (pattern, _, name, _) in enumerate(rows):
            earlier = [row[0] for row in rows[:number]]
            cpuid = pattern if arch == "arm64" else x86_cpuid(pattern, earlier)
            vendor = {"G": "intel", "A": "amd", "0": "arm"}[pattern[0]]
            models.setdefault(name, Model(name, cpuid, vendor, catalog / arch / name, standard))
    return list(models.values())


class Sysfs:
    """Two sockets of two cores of two threads."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.next_type = 10
        for name in "online", "possible", "present":
            self.put(f"devices/system/cpu/{name}", "0-7")
        self.put("devices/system/cpu/smt/active", "1")
        for cpu in range(8):
            self.put(f"devices/system/cpu/cpu{cpu}/topology/physical_package_id", f"{cpu // 4}")
            self.put(f"devices/system/cpu/cpu{cpu}/topology/core_id", f"{cpu // 2 % 2}")

    def put(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text + "\n")

    def add_pmu(self, name: str, formats: str, events: Entry, files: Entry) -> None:
        self.next_type += 1
        files = {"type": "4" if name in ("cpu", "cpu_core") else str(self.next_type)} | files
        files |= {f"format/{term.split('=')[0]}": term.split("=")[1] for term in formats.split()}
        files |= {f"events/{event}": terms for event, terms in events.items()}
        for path, text in files.items():
            self.put(f"bus/event_source/devices/{name}/{path}", text)

    def add_counterless(self, name: str, events: str, files: Entry) -> None:
        aliases = {event: f"event={code}" for code, event in enumerate(events.split())}
        self.add_pmu(name, "event=config:0-63", aliases, files)


def core_events(model: Model, name: str, pmu: Pmu, entries: list[Entry]) -> Entry:
    if model.vendor == "arm":
        return {entry["EventName"].lower(): f"event={entry['EventCode']}"
                for entry in model.standard.values()
                if "EventCode" in entry and int(entry["EventCode"], 0) < 64}
    fields = sum(rule.low >= 0x8000 and rule.counters >> 48 > 0 for rule in pmu.rules)
    events = {f"topdown-{part}": f"event=0,umask={0x80 + i}"
              for i, part in enumerate(TOPDOWN[:fields])}
    if fields:
        events["slots"] = "event=0,umask=4"
    if name == "cpu_atom":
        events |= {f"topdown-{part}": f"event={code}" for part, code in ATOM_TOPDOWN.items()}
    if any(entry.get("EventName") == "RTM_RETIRED.START" for entry in entries) and name == "cpu":
        events |= TSX
    return events


def write_sysfs(root: Path, model: Model, pmus: dict[str, Pmu], entries: list[Entry]) -> None:
    sysfs = Sysfs(root)
    files: dict[str, Entry] = {"cpu": {}, "cpu_core": {"cpus": "0-3"}, "cpu_atom": {"cpus": "4-7"},
                               "armv8_pmuv3_0": {"cpus": "0-7", "caps/slots": "0x00000005"}}
    for name, pmu in pmus.items():
        events = core_events(model, name, pmu, entries)
        sysfs.add_pmu(name, FORMATS[model.vendor], events, files[name])
    if model.vendor == "arm":
        return
    per_socket = {"cpumask": "0,4"}
    sysfs.add_counterless("msr", "tsc aperf mperf smi", {})
    sysfs.add_counterless("power", "energy-pkg energy-ram", per_socket)
    states = " ".join(f"c{state}-residency" for state in range(1, 11))
    for scope in "core", "module", "pkg":
        sysfs.add_counterless(f"cstate_{scope}", states, per_socket)
    # Only that the terms exist matters here, so they may overlap.
    terms = set(UNCORE_TERMS.split()) | set(re.findall(r"filter_\w+", json.dumps(entries)))
    formats = "event=config:0-15 " + " ".join(f"{term}=config:16-63" for term in terms)
    units = {entry["Unit"] for entry in entries if "Unit" in entry} - {"cpu_core", "cpu_atom"}
    # Haswell's files have its clock twice, and its kernel only in the first box.
    for unit in units - ({"CLOCK"} if "cbox_0" in units else set()):
        name = UNCORE_NAMES.get(unit, f"uncore_{unit.lower()}")
        for box in [""] if name[-1].isdigit() else ["_0", "_1"]:
            sysfs.add_pmu(name + box, formats, {}, per_socket)
