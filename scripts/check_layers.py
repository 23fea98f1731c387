"""Fails if the source breaks its layering, or if a pure library could reach the outside world."""

import argparse
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "src"
PURE = ("classad", "sched", "broker", "core", "reports")
# Each adds seconds to a file that includes it, or stands for a whole kind of I/O.
CONFINED = {"boost/asio": "net", "boost/beast": "net", "sqlite3": "store", "toml++": "formats"}

# Of C's functions, all that pure code may call: memory, text, arithmetic, and the compiler's own.
HARMLESS = re.compile(
    r"_.*|bcmp|mem.*|str.*|is[a-z]+|to(lower|upper)|v?snprintf|gmtime_r|timegm|inet_pton|pcre2_.*|malloc|free"
    r"|abort|abs|cbrt|ceil|exp.*|floor|fma.*|fmod|ldexp|l*rint|l*round|log.*|pow|sqrt|trunc"
    r"|EVP_(Digest.*|MD_.*|sha256)|SHA256.*"
)
HARMFUL = re.compile(
    r"_clock::now|std::(filesystem|random_device|thread|cout|cerr|cin|basic_\w*fstream|basic_filebuf)"
    r"|fmt::.*print\("
)


def wrong_includes(layers: list[str]) -> Iterator[str]:
    for level, layer in enumerate(layers):
        for file in sorted((SOURCE / layer).rglob("*.[ch]*")):
            for name in re.findall(r'(?m)^#include ["<](.+)[">]', file.read_text(encoding="utf-8")):
                home = next((it for start, it in CONFINED.items() if name.startswith(start)), layer)
                if name.partition("/")[0] in layers[level + 1 :] or home != layer:
                    yield f"{file.relative_to(SOURCE)} may not include {name}"


def impure_calls(archives: list[Path]) -> Iterator[str]:
    needs: dict[str, list[str]] = defaultdict(list)
    owners: dict[str, str] = {}
    listing = subprocess.check_output(["nm", "--demangle", "-A", *archives], text=True)
    for found in re.finditer(r"(?m)libsheaf_(\w+\.a:[^:]+):[0-9a-f ]+ ([UT]) (.+)$", listing):
        file, kind, symbol = found.groups()
        if kind == "U":
            needs[file].append(symbol)
        else:
            owners[symbol] = file
    trails = {file: file for file in needs if file.partition(".")[0] in PURE}
    if not trails:
        yield "no pure library is among the archives"
    queue = list(trails)
    for file in queue:
        for symbol in needs[file]:
            owner = owners.get(symbol)
            if owner and owner not in trails:
                trails[owner] = f"{trails[file]} -> {owner}"
                queue.append(owner)
            is_strange = re.fullmatch(r"\w+", symbol) and not HARMLESS.fullmatch(symbol)
            if not owner and (is_strange or HARMFUL.search(symbol)):
                yield f"{trails[file]} must be pure, but uses {symbol}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archives", type=Path, nargs="+", help="the libraries, the lowest first")
    archives: list[Path] = parser.parse_args().archives
    layers = [it.stem.removeprefix("libsheaf_") for it in archives]
    problems = [*wrong_includes(layers), *impure_calls(archives)]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
