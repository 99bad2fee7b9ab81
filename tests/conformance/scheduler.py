"""Whether the kernel would open a group of events, and give it counters.

This models the kernel, not the planner. It sees only type and config words, and takes Intel's
constraints from the tables in the kernel's source, where the planner takes them from the catalogue.
"""

import re
from dataclasses import dataclass, field

TYPE_HARDWARE, TYPE_CACHE = 0, 3
FIXED, METRIC = 32, 48  # the kernel's numbers for fixed counter 0 and for top-down field 0
SLOTS = 0x400
WHOLE_CODE = 0x3_FF84_FFFF  # event, umask, edge, inv, cmask and the TSX bits
GENERIC = {
    "intel": {0: 0x3C, 1: 0xC0, 2: 0x4F2E, 3: 0x412E, 4: 0xC4, 5: 0xC5, 6: 0x13C,
              7: 0x180010E, 8: 0x18001B1, 9: 0x300},
    "amd": {0: 0x76, 1: 0xC0, 2: 0xFF60, 3: 0x964, 4: 0xC2, 5: 0xC3, 7: 0x287, 8: 0x187},
    "arm": {0: 0x11, 1: 0x08, 2: 0x04, 3: 0x03, 4: 0x21, 5: 0x10, 7: 0x23, 8: 0x24},
}


@dataclass(frozen=True)
class Event:
    type: int
    config: int
    config1: int = 0


@dataclass(frozen=True)
class Rule:
    """Events whose config, under mask, lies from low to high may use these counters."""

    low: int
    high: int
    mask: int
    counters: int
    exclusive: bool = False  # corrupts the sibling thread's counters


@dataclass
class Pmu:
    vendor: str
    general: int
    rules: list[Rule] = field(default_factory=list)
    smt: bool = True


def read_rules(source: str, table: str) -> list[Rule]:
    """The constraints of intel_TABLE_event_constraints[] in arch/x86/events/intel/core.c."""
    body = re.search(rf"intel_{table}_event_constraints\[\].*?^}};", source, re.S | re.M)
    assert body, f"the kernel has no table named {table}"
    rules = []
    for kind, text in re.findall(r"^\s*(\w+CONSTRAINT\w*)\((.*?)\)", body[0], re.M):
        words = text.split(",")
        last = int(words[-1], 0)
        if kind == "METRIC_EVENT_CONSTRAINT":
            code = 0x8000 + 0x100 * last
            rules.append(Rule(code, code, 0xFFFF, 1 << METRIC + last))
            continue
        code = int(words[0], 0)
        rules.append({
            "FIXED_EVENT_CONSTRAINT": Rule(code, code, WHOLE_CODE, 1 << FIXED + last % 32),
            "INTEL_EVENT_CONSTRAINT": Rule(code, code, 0xFF, last),
            "INTEL_EXCLEVT_CONSTRAINT": Rule(code, code, 0xFF, last, exclusive=True),
            "INTEL_EVENT_CONSTRAINT_RANGE": Rule(code, int(words[1], 0), 0xFF, last),
            "INTEL_UEVENT_CONSTRAINT": Rule(code, code, 0xFFFF, last),
            "INTEL_UBIT_EVENT_CONSTRAINT": Rule(code, code, 0xFF | code, last),
        }[kind])
    return rules


def hardware_event(pmu: Pmu, event: Event) -> Event:
    """What the driver turns a generic event into."""
    low = event.config & 0xFFFFFFFF
    if event.type == TYPE_HARDWARE:
        return Event(4, GENERIC[pmu.vendor][low])
    if event.type != TYPE_CACHE:
        return event
    if pmu.vendor != "intel":
        return Event(4, 0x40)
    # Last-level events are offcore responses. Other misses have low codes, and accesses are loads.
    if low & 0xFF in (2, 6):
        return Event(4, 0x1B7, low)
    return Event(4, 0x151 if low >> 16 else 0x81D0)


def intel_rule(pmu: Pmu, config: int) -> Rule:
    every = (1 << pmu.general) - 1
    for rule in pmu.rules:
        if not rule.low <= config & rule.mask <= rule.high:
            continue
        counters = rule.counters & (every | -1 << FIXED)
        # What a fixed counter counts, a general one can too, unless the code is a made-up one.
        if rule.counters >> FIXED and rule.low & 0xFF:
            counters |= every
        return Rule(0, 0, 0, counters, rule.exclusive)
    return Rule(0, 0, 0, every)


def topdown_fault(pmu: Pmu, events: list[Event]) -> str | None:
    for event in events:
        if not intel_rule(pmu, event.config).counters >> METRIC:
            continue
        if events[0].config != SLOTS:
            return "a top-down member is not led by slots"
        if event.config1 or event.config & ~0xFFFF:
            return "a top-down member has extra bits"
    return None


def register_fault(events: list[Event]) -> str | None:
    values: dict[str, set[int]] = {"offcore": set(), "latency": set(), "frontend": set()}
    for event in events:
        code = event.config & 0xFF
        if event.config1 and code in (0xB7, 0xBB, 0x2A, 0x2B):
            values["offcore"].add(event.config1)
        elif event.config1:
            values["latency" if code in (0xCD, 0x0B, 0xD0) else "frontend"].add(event.config1)
    for name, wanted in values.items():
        if len(wanted) > (2 if name == "offcore" else 1):
            return f"too many {name} values"
    return None


def assignment_fault(wants: list[tuple[int, bool]], most_general: int) -> str | None:
    """Each want is a mask of counters, and whether it takes the next counter too."""
    used = general = 0
    for weight in range(65):
        for mask, pair in wants:
            if mask.bit_count() != weight:
                continue
            width = 3 if pair else 1
            order = [*range(FIXED, 64), *range(FIXED)]
            index = next((i for i in order if mask >> i & 1 and not used & width << i), None)
            if index is None:
                return f"no counter is left among {mask:#x}"
            used |= width << index
            general += index < FIXED
            if general > most_general:
                return "too many general counters"
    return None


def group_fault(pmu: Pmu, group: list[Event], watchdog: bool) -> str | None:
    """Why the group is refused or never runs; None if it runs."""
    members = [hardware_event(pmu, event) for event in group]
    events = [hardware_event(pmu, Event(TYPE_HARDWARE, 0))] * watchdog + members
    if pmu.vendor == "arm":
        cycle_counter = any(event.config == 0x11 for event in events)
        return "too many events" if len(events) - cycle_counter > pmu.general else None
    if pmu.vendor == "amd":
        pairs = [event.config & 0xF_0000_00FF == 0x003 for event in events]
        wants = [(0b010101 if pair else 0b111111, pair) for pair in pairs]
        return assignment_fault(wants, pmu.general - sum(pairs))
    rules = [intel_rule(pmu, event.config) for event in events]
    halved = pmu.smt and any(rule.exclusive for rule in rules)
    return (
        topdown_fault(pmu, members)
        or register_fault(members)
        or assignment_fault([(rule.counters, False) for rule in rules], pmu.general >> halved)
    )


def check_refusals(source: str) -> None:
    """A simulation that accepted everything would prove nothing."""
    golden = Pmu("intel", 8, read_rules(source, "glc"))
    haswell = Pmu("intel", 4, read_rules(source, "hsw"))

    def runs(pmu: Pmu, *codes: int, watchdog: bool = False, values: bool = False) -> bool:
        group = [Event(4, code, values * (i + 1)) for i, code in enumerate(codes)]
        return group_fault(pmu, group, watchdog) is None

    assert runs(golden, SLOTS, 0x8000) and not runs(golden, 0x8000, SLOTS)
    assert not runs(golden, SLOTS, 0x8000, 0x8000)
    assert runs(golden, *[0x1D1] * 4) and not runs(golden, *[0x1D1] * 5)
    assert runs(golden, 0x3C, *[0xC4] * 8) and not runs(golden, 0x3C, *[0xC4] * 8, watchdog=True)
    assert runs(golden, 0x12A, 0x12A, values=True)
    assert not runs(golden, 0x12A, 0x12A, 0x12A, values=True)
    assert not runs(golden, 0x1C6, 0x1C6, values=True)
    assert runs(haswell, 0x1D1, 0xC4) and not runs(haswell, 0x1D1, 0xC4, 0xC5)
    assert runs(Pmu("amd", 6), 3, 3, 3) and not runs(Pmu("amd", 6), 3, 3, 3, watchdog=True)
    assert runs(Pmu("arm", 6), 0x11, *[8] * 6) and not runs(Pmu("arm", 6), *[8] * 7)
