"""The results of a run, as Markdown tables and as JSON."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bench.figure import Figure, Target
from bench.settings import Settings


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(header: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in [header, rule, *rows]
    )


def wording(target: Target) -> str:
    bound = f"{target.bound} x {target.peer}" if target.peer else f"{float(target.bound):g}"
    return f"{target.relation} {bound}"


def listing(facts: dict[str, str]) -> str:
    return "; ".join(f"{name} {value}" for name, value in facts.items())


@dataclass
class Report:
    settings: Settings
    host: dict[str, str]
    systems: dict[str, dict[str, str]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    began: datetime = field(default_factory=lambda: datetime.now(UTC))

    def missed_a_target(self) -> bool:
        return any(
            figure.verdict(target) == "missed"
            for figure in self.figures
            for target in figure.targets
        )

    def text(self) -> str:
        return "\n\n".join([self._medians(), self._verdicts(), self._conditions()])

    def save(self, folder: Path) -> Path:
        document = {
            "began": self.began.isoformat(timespec="seconds"),
            "standard_run": self.settings == Settings(),
            "settings": asdict(self.settings),
            "host": self.host,
            "systems": self.systems,
            "skipped": self.skipped,
            "figures": [self._figure_document(figure) for figure in self.figures],
        }
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / f"{self.began:%Y%m%dT%H%M%SZ}.json"
        file.write_text(json.dumps(document, indent=2) + "\n")
        return file

    def _medians(self) -> str:
        names = list(dict.fromkeys(name for figure in self.figures for name in figure.samples))
        rows = [
            [f"{figure.name}, {figure.unit}", *(number(figure.median(s)) for s in names)]
            for figure in self.figures
        ]
        return table(["Median", *names], rows)

    def _verdicts(self) -> str:
        rows = [
            [figure.name, wording(target), number(figure.achieved(target)), figure.verdict(target)]
            for figure in self.figures
            for target in figure.targets
        ]
        return table(["Measure", "Sheaf's target", "Achieved", "Verdict"], rows)

    def _conditions(self) -> str:
        lines = [f"Machine: {listing(self.host)}"]
        lines += [f"{name}: {listing(facts)}" for name, facts in self.systems.items()]
        lines += [f"{name} was skipped: {reason}" for name, reason in self.skipped.items()]
        standard = asdict(Settings())
        lines += [
            f"Not the standard run: {name} is {value}, where the targets assume {standard[name]}"
            for name, value in asdict(self.settings).items()
            if value != standard[name]
        ]
        return "\n".join(f"- {line}" for line in lines)

    @staticmethod
    def _figure_document(figure: Figure) -> dict[str, object]:
        return {
            "name": figure.name,
            "unit": figure.unit,
            "medians": {system: figure.median(system) for system in figure.samples},
            "targets": [
                {"target": wording(t), "achieved": figure.achieved(t), "verdict": figure.verdict(t)}
                for t in figure.targets
            ],
            "samples": figure.samples,
        }
