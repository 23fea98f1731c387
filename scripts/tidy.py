"""Runs clang-tidy over the compilation database, and prints only its findings.

A clean result is remembered outside the checkout, under a hash of the source file, the project
headers it includes, its flags, the configuration and the tool's version. The hash holds no path of
the checkout or the build folder, so another clone reuses it.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sheaf" / "tidy"
# The flags were chosen for g++, and warnings are the compiler's business.
OPTIONS = ["--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]

INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
FINDING_START = re.compile(r"^(?=\S.*: (?:warning|error): )", re.MULTILINE)
TALLY = re.compile(
    r"^(?:\d+ (?:warning|error)s? .*generated|\[.* Processing file .*)\.\n", re.MULTILINE
)


@functools.cache
def includes_of(file: Path, search: tuple[Path, ...]) -> frozenset[Path]:
    """The project's files that `file` names. Ignoring #if can only add to them, which is safe."""
    names = [name.decode() for name in INCLUDE.findall(file.read_bytes())]
    candidates = (folder / name for name in names for folder in (file.parent, *search))
    return frozenset(path.resolve() for path in candidates if path.is_file())


@dataclass(frozen=True)
class Unit:
    """One source file, as it is compiled."""

    source: Path
    flags: tuple[str, ...]

    def files(self) -> set[Path]:
        """The source and every project header that it reaches."""
        search = tuple(Path(flag[2:]) for flag in self.flags if flag.startswith("-I"))
        found = {self.source}
        unread = [self.source]
        while unread:
            new = includes_of(unread.pop(), search) - found
            found |= new
            unread += new
        return found

    def configurations(self) -> set[Path]:
        folders = (folder for folder in self.source.parents if folder.is_relative_to(ROOT))
        return {file for folder in folders if (file := folder / ".clang-tidy").is_file()}

    def is_selected_by(self, path: Path) -> bool:
        return self.source.is_relative_to(path) or path in self.files()


class Checker:
    def __init__(self, build: Path, checks: str | None) -> None:
        self._build = build
        self._options = OPTIONS + ([f"--checks={checks}"] if checks else [])
        finder = [str(ROOT / "scripts/conda-tool.sh"), "clang-tidy"]
        self._program = subprocess.check_output(finder, text=True).strip()
        about = subprocess.run(
            [self._program, "--version"], capture_output=True, text=True, check=True
        )
        self._version = [line for line in about.stdout.splitlines() if "version" in line]

    def findings(self, unit: Unit) -> list[str]:
        stamp = self._stamp(unit)
        if stamp.exists():
            return []
        done = subprocess.run(
            [self._program, "-p", self._build, *self._options, unit.source],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        # A broken configuration is reported in words but not in the exit status.
        output = TALLY.sub("", done.stdout).replace(f"{ROOT}/", "")
        if output:
            return [finding for finding in FINDING_START.split(output) if finding]
        if done.returncode != 0:
            return [f"{unit.source}: clang-tidy ended with status {done.returncode}\n"]
        # A file edited during the run may not be the one that was checked.
        if stamp == self._stamp(unit):
            CACHE.mkdir(parents=True, exist_ok=True)
            stamp.touch()
        return []

    def _stamp(self, unit: Unit) -> Path:
        contents = {
            self._portable(str(file)): hashlib.sha256(file.read_bytes()).hexdigest()
            for file in unit.files() | unit.configurations()
        }
        flags = [self._portable(flag) for flag in unit.flags if flag != "-Werror"]
        key = json.dumps([self._version, self._options, flags, contents], sort_keys=True)
        return CACHE / hashlib.sha256(key.encode()).hexdigest()

    def _portable(self, text: str) -> str:
        return text.replace(str(self._build), "<build>").replace(str(ROOT), "<root>")


def read_units(database: Path) -> Iterator[Unit]:
    for entry in json.loads(database.read_text()):
        yield Unit(Path(entry["file"]).resolve(), tuple(shlex.split(entry["command"])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--checks", help="amends the list in .clang-tidy")
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        help="sources, folders, or headers whose includers to check (default: everything)",
    )
    arguments = parser.parse_args()

    database = arguments.build / "compile_commands.json"
    if not database.is_file():
        parser.error(f"{database} is missing; run make first")
    known = list(read_units(database))
    units: set[Unit] = set()
    for path in arguments.paths or [ROOT]:
        selected = [unit for unit in known if unit.is_selected_by(path.resolve())]
        if not selected:
            parser.error(f"nothing in {database} compiles {path}")
        units.update(selected)

    # Largest first, so that no core is left with a long file at the end.
    ordered = sorted(units, key=lambda unit: (-unit.source.stat().st_size, unit.source))
    checker = Checker(arguments.build.resolve(), arguments.checks)
    printed: set[str] = set()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(checker.findings, ordered):
            for finding in findings:
                # A header's findings come back from every file that includes it.
                if finding not in printed:
                    printed.add(finding)
                    print(finding, end="", flush=True)
    return 1 if printed else 0


if __name__ == "__main__":
    sys.exit(main())
