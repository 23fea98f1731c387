"""The command line: chooses systems and measures, runs them, and reports."""

import argparse
import signal
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields
from pathlib import Path

from bench import host
from bench.errors import BenchError, Unavailable
from bench.measures import MEASURES
from bench.report import Report
from bench.settings import Settings
from bench.systems import SYSTEMS
from bench.systems.system import System


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.replace(",", " ").lower().split()
        if not names or not set(names) <= set(known):
            raise argparse.ArgumentTypeError(f"choose from {', '.join(known)}")
        return [name for name in known if name in names]

    return parse


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m bench",
        description="Measures Sheaf beside its peers. Exits with 1 if a target is missed.",
    )
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"), help="holds bin/, and gets bench/*.json")
    add("--state", type=Path, default=Path("/var/tmp"), help="a folder on disk, open to all users")
    add("--only", type=names_from(MEASURES), default=list(MEASURES), help=",".join(MEASURES))
    add("--systems", type=names_from(SYSTEMS), default=list(SYSTEMS), help=",".join(SYSTEMS))
    add("--tasks", type=positive, default=Settings.tasks, help="the size of the array")
    add(
        "--repeats",
        type=positive,
        default=Settings.repeats,
        help="turns for array, pilots, staging",
    )
    add("--samples", type=positive, default=Settings.samples, help="jobs for start and submit")
    add("--jobs", type=positive, default=Settings.jobs, help="the size of the measures of scale")
    add("--traces", default=Settings.traces, help="a folder of *.swf and *.swf.gz to replay")
    return parser.parse_args()


def usable(systems: Iterable[System], report: Report) -> list[System]:
    ready = []
    for system in systems:
        try:
            system.prepare()
        except Unavailable as reason:
            print(f"skipping {system.name}: {reason}", file=sys.stderr)
            report.skipped[system.name] = str(reason)
        else:
            ready.append(system)
    return ready


def benchmark(arguments: argparse.Namespace, state: Path) -> Report:
    settings = Settings(**{it.name: getattr(arguments, it.name) for it in fields(Settings)})
    report = Report(settings, host.describe(state))
    programs = arguments.build.resolve() / "bin"
    systems = usable((SYSTEMS[name](state / name, programs) for name in arguments.systems), report)
    if not systems:
        raise BenchError("there is no system to measure")
    for name in arguments.only:
        report.figures += MEASURES[name](systems, settings)
    report.systems = {system.name: system.facts for system in systems if system.facts}
    return report


def main() -> int:
    arguments = parse_arguments()
    # Leaving by an exception stops whichever system is up.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        host.require_disk(arguments.state)
        with tempfile.TemporaryDirectory(prefix="sheaf-bench.", dir=arguments.state) as folder:
            state = Path(folder).resolve()
            state.chmod(0o755)  # HTCondor runs as nobody.
            report = benchmark(arguments, state)
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    print(report.text())
    print(f"\nEvery sample is in {report.save(arguments.build / 'bench')}", file=sys.stderr)
    return 1 if report.missed_a_target() else 0


if __name__ == "__main__":
    sys.exit(main())
