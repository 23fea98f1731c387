"""scripts/check_layers.py finds what it is there to find."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_layers.py"


def verdict(folder, base, core):
    archives = []
    for layer, text in (("base", base), ("core", core)):
        source = folder / f"src/{layer}/it.cpp"
        source.parent.mkdir(parents=True)
        source.write_text(text)
        (source.parent / "it.h").touch()
        archives.append(folder / f"libsheaf_{layer}.a")
    for archive, layer in zip(archives, ("base", "core"), strict=True):
        subprocess.run(["c++", "-Isrc", "-c", f"src/{layer}/it.cpp"], cwd=folder, check=True)
        subprocess.run(["ar", "rc", archive, "it.o"], cwd=folder, check=True)
    (folder / "scripts").mkdir()
    command = [sys.executable, shutil.copy(SCRIPT, folder / "scripts"), *archives]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    assert bool(done.returncode) == bool(done.stderr)
    return done.stderr.strip()


@pytest.mark.parametrize(
    ("base", "problem"),
    [
        ("#include <cstring>\nlong help(char* it) { return strlen(it); }", ""),
        ("#include <ctime>\nlong help(char*) { return time(0); }", "must be pure, but uses time"),
        (
            "#include <chrono>\nlong help(char*) { std::chrono::steady_clock::now(); return 0; }",
            "steady_clock::now()",
        ),
        ('#include "core/it.h"\nlong help(char*) { return 0; }', "may not include core/it.h"),
        ("#include <sqlite3.h>\nlong help(char*) { return 0; }", "may not include sqlite3.h"),
    ],
)
def test_the_core_is_judged_with_all_that_it_calls(tmp_path, base, problem):
    said = verdict(tmp_path, base, "long help(char*); long step() { return help(0); }")
    assert said.endswith(problem)
    assert bool(said) == bool(problem)
