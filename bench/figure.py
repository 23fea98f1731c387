"""What a measure returns: one quantity for each system, and Sheaf's targets for it."""

import operator
import statistics
import sys
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    """A bound on Sheaf's median divided by the peer's; with no peer, on the median itself."""

    relation: Literal["at least", "at most", "under"]
    bound: Fraction
    peer: str | None = None


@dataclass
class Figure:
    name: str
    unit: str
    targets: list[Target]
    samples: dict[str, list[float]] = field(default_factory=dict)

    def record(self, system: str, samples: list[float]) -> None:
        self.samples.setdefault(system, []).extend(samples)
        # A full run takes a quarter of an hour, so show that it is moving.
        latest = statistics.median(samples)
        print(f"{self.name}: {system} {latest:,.1f} {self.unit}", file=sys.stderr)

    def median(self, system: str) -> float | None:
        return statistics.median(self.samples[system]) if system in self.samples else None

    def achieved(self, target: Target) -> float | None:
        """What the target bounds, or None if a system that it needs was not measured."""
        ours = self.median("Sheaf")
        theirs = self.median(target.peer) if target.peer else 1.0
        return None if ours is None or theirs is None else ours / theirs

    def verdict(self, target: Target) -> Literal["met", "missed", "not measured"]:
        achieved = self.achieved(target)
        if achieved is None:
            return "not measured"
        return "met" if RELATIONS[target.relation](achieved, float(target.bound)) else "missed"
