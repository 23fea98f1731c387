"""What the programs say of themselves, taken apart."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

OPTION = re.compile(r" +(?:(-\w), )?(--[\w-]+)(\S*| \S+(?: \S+)*)  +(.+)")
VERBS = re.compile(r"\[?([a-z]+(?:\|[a-z]+)*)\b")


@dataclass(frozen=True)
class Option:
    letter: str  # "-J", or empty.
    name: str  # "--job-name"
    value: str  # " NAME", "[=WHO]", or empty.
    help: str

    @property
    def spellings(self) -> list[str]:
        return [it for it in (self.letter, self.name) if it]

    @property
    def needs_value(self) -> bool:
        return self.value.startswith(" ")


@dataclass(frozen=True)
class Command:
    name: str  # "sheaf submit"
    summary: str
    forms: list[str]  # What follows the name.
    paragraphs: list[str]  # Those that are indented are examples.
    options: list[Option]

    @property
    def word(self) -> str:
        return self.name.split()[-1]

    @property
    def page(self) -> str:
        return self.name.replace(" ", "-")

    @property
    def verbs(self) -> list[str]:
        """The words that can come first, such as `drain` after `sheaf nodes`."""
        firsts = (VERBS.match(form.removeprefix("[OPTIONS] ")) for form in self.forms)
        return [verb for first in firsts if first for verb in first[1].split("|")]

    @property
    def takes_jobs(self) -> bool:
        return not self.verbs and any(re.search(r"\bID\b", form) for form in self.forms)


def output_of(programs: Path, name: str, option: str) -> str:
    program, *words = name.split()
    return subprocess.check_output([programs / program, *words, option], text=True)


def read_option(line: str) -> Option:
    found = OPTION.fullmatch(line)
    if not found:
        raise ValueError(f"this is not an option and its help: {line}")
    return Option(found[1] or "", found[2], found[3], found[4])


def read_command(programs: Path, name: str, summary: str) -> Command:
    text, _, options = output_of(programs, name, "--help").partition("\n\nOptions:\n")
    usage, *paragraphs = text.rstrip().split("\n\n")
    forms = [line.partition(name)[2].strip() for line in usage.splitlines()]
    return Command(name, summary, forms, paragraphs, [*map(read_option, options.splitlines())])


def read_client(programs: Path) -> tuple[Command, list[Command]]:
    _, usage, table, *rest = output_of(programs, "sheaf", "--help").rstrip().split("\n\n")
    rows = (line.split(maxsplit=1) for line in table.splitlines())
    whole = Command("sheaf", "run batch jobs", [usage.partition("sheaf ")[2]], rest, [])
    return whole, [read_command(programs, f"sheaf {word}", summary) for word, summary in rows]
