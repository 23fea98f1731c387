"""How much to measure. The defaults are the standard run, for which the targets are set."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    tasks: int = 5000
    repeats: int = 5
    samples: int = 41
    jobs: int = 1_000_000  # Of the measures of scale, which also run at a tenth.
    traces: str = "../shared/traces"

    @property
    def scales(self) -> list[int]:
        return [self.jobs // 10, self.jobs]
