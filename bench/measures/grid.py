"""Three sites' real workloads at once: alone, by earliest start, and by earliest delivery."""

import sys
from fractions import Fraction
from pathlib import Path

from bench.figure import Figure
from bench.measures.traces import Report, figure_of, replay
from bench.settings import Settings
from bench.systems.sheaf import Sheaf
from bench.systems.system import System

SPEEDS = {"KTH": 1, "CTC": 1, "HPC2N": 1.5}
DAYS = 330


def waits_by_site(report: Report) -> dict[str, float]:
    return {site["name"]: site["mean_wait_s"] for site in report["by_site"]}


def figures_of(sheaf: Sheaf, traces: dict[str, Path]) -> list[Figure]:
    grid = [f"--site={name}={trace}:{SPEEDS[name]}" for name, trace in traces.items()]
    grid += [f"--days={DAYS}", "--no-fair-share"]
    alone = replay(sheaf, *grid, "--broker=alone", "--policy=easy")
    earliest = replay(sheaf, *grid, "--broker=earliest", "--policy=easy")
    delivery = replay(sheaf, *grid, "--broker=delivery", "--policy=balanced")
    figures = []
    for name, report, wait, turnaround in (
        ("alone", alone, None, None),
        ("earliest", earliest, None, None),
        ("delivery", delivery, Fraction(1600), Fraction(11900)),
    ):
        figures += [
            figure_of(f"Mean wait, {name}", "s", report["mean_wait_s"], wait),
            figure_of(f"Mean turnaround, {name}", "s", report["mean_turnaround_s"], turnaround),
        ]
    for site, shared in waits_by_site(delivery).items():
        ratio = shared / waits_by_site(alone)[site]
        figures.append(figure_of(f"Mean wait of {site}'s users", "of alone", ratio, Fraction(1)))
    return [*figures, figure_of("Replaying by delivery", "s", delivery["took_s"], Fraction(50))]


def measure(systems: list[System], settings: Settings) -> list[Figure]:
    folder = Path(settings.traces).resolve()
    traces = {name: trace for name in SPEEDS for trace in folder.glob(f"{name}*.swf*")}
    if len(traces) < len(SPEEDS):
        print(f"skipping grid: {settings.traces} lacks one of {', '.join(SPEEDS)}", file=sys.stderr)
        return []
    for sheaf in (system for system in systems if isinstance(system, Sheaf)):
        with sheaf.running():
            return figures_of(sheaf, traces)
    return []
