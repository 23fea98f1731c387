"""Replaying real workloads: `balanced`, with and without fair share, against EASY backfill.

The traces are those of the Parallel Workloads Archive in the folder that --traces names. Each ratio
is a geometric mean over them, except that of the longest wait, which is the worst trace's.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

from bench.figure import Figure, Target
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

Report = dict[str, Any]
Combine = Callable[[list[float]], float]

MEAN = statistics.geometric_mean
# The name, the field of a report, how the traces' ratios are combined, and the target.
RATIOS: list[tuple[str, str, Combine, str | None]] = [
    ("Mean wait", "mean_wait_s", MEAN, "0.75"),
    ("Bounded slowdown", "mean_bounded_slowdown", MEAN, "0.62"),
    ("99th percentile wait", "p99_wait_s", MEAN, "1"),
    ("Longest wait", "max_wait_s", max, "1.25"),
    ("Lighter half's wait", "lighter_wait_s", MEAN, None),
]


def replay(sheaf: Sheaf, *words: str | Path) -> Report:
    began = time.perf_counter()
    report: Report = json.loads(sheaf.command("simulate", "--json", *map(str, words)))
    took = time.perf_counter() - began
    return report | {"took_s": took, "lighter_wait_s": report["lighter_half"]["mean_wait_s"]}


def figure_of(name: str, unit: str, value: float, bound: Fraction | None) -> Figure:
    figure = Figure(name, unit, [Target("at most", bound)] if bound else [])
    figure.record("Sheaf", [value])
    return figure


def figures_of(sheaf: Sheaf, traces: list[Path]) -> list[Figure]:
    easy = [replay(sheaf, trace, "--policy", "easy") for trace in traces]
    plain = [replay(sheaf, trace, "--no-fair-share") for trace in traces]
    fair = [replay(sheaf, trace) for trace in traces]
    figures = []
    for name, part, combine, bound in RATIOS:
        without, with_it = (
            combine([ours[part] / theirs[part] for ours, theirs in zip(reports, easy, strict=True)])
            for reports in (plain, fair)
        )
        figures += [
            figure_of(
                f"{name}, no fair share", "of EASY", without, Fraction(bound) if bound else None
            ),
            # Fair share is there for the lighter users, so it must serve them better than none.
            figure_of(name, "of EASY", with_it, None if bound else Fraction(f"{without:.3f}")),
        ]
    largest = max(fair, key=lambda report: int(report["jobs"]))
    return [
        *figures,
        figure_of(f"Replaying {largest['jobs']:,} jobs", "s", largest["took_s"], Fraction(10)),
    ]


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    traces = sorted(Path(settings.traces).resolve().glob("*.swf*"))
    if not traces:
        print(f"skipping traces: there are none in {settings.traces}", file=sys.stderr)
        return []
    for sheaf in (system for system in systems if isinstance(system, Sheaf)):
        with sheaf.running():
            return figures_of(sheaf, traces)
    return []
