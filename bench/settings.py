"""How much to measure. The defaults are the standard run, for which the targets are set."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    tasks: int = 5000
    repeats: int = 5
    samples: int = 41
    traces: str = "../shared/traces"
