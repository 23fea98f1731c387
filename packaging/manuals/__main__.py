"""Writes man pages and completion from the programs' own help, so that they cannot fall behind."""

import argparse
from pathlib import Path

from manuals.completion import for_bash, for_zsh
from manuals.help import output_of, read_client, read_command
from manuals.pages import man_page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder that has sheaf and sheafd")
    parser.add_argument("share", type=Path, help="the folder to fill, as /usr/share is")
    arguments = parser.parse_args()
    programs: Path = arguments.programs

    release = output_of(programs, "sheaf", "--version").strip()
    client, commands = read_client(programs)
    daemons = [
        read_command(programs, "sheafd", "be a Sheaf site or agent"),
        read_command(programs, "sheaf-keeper", "supervise a job for Sheaf"),
    ]
    files = {
        "bash-completion/completions/sheaf": for_bash(commands),
        "zsh/site-functions/_sheaf": for_zsh(commands),
        **{f"man/man1/{it.page}.1": man_page(it, release) for it in commands + daemons},
        "man/man1/sheaf.1": man_page(client, release, commands),
    }
    for name, text in files.items():
        path = arguments.share / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


main()
