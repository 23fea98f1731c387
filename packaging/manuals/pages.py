"""Man pages."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent

from manuals.help import Command


def roff(text: str) -> str:
    for plain, escaped in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq")):
        text = text.replace(plain, escaped)
    text = re.sub(r"`([^`]+)`", r"\\fB\1\\fR", text)
    return re.sub(r"(?m)^\.", r"\\&.", text)


def man_lines(command: Command, release: str, parts: Sequence[Command]) -> Iterator[str]:
    yield f'.TH {command.page.upper()} 1 "" "{release}" "Sheaf"\n.nr HY 0\n.nh\n.ad l'
    yield f".SH NAME\n{command.page} \\- {roff(command.summary)}\n.SH SYNOPSIS"
    yield "\n.br\n".join(rf"\fB{roff(command.name)}\fR {roff(form)}" for form in command.forms)
    yield ".SH DESCRIPTION"
    for text in command.paragraphs:
        is_example = text.startswith(" ")
        yield f".IP\n.EX\n{roff(dedent(text))}\n.EE" if is_example else f".PP\n{roff(text)}"
    if command.options:
        yield ".SH OPTIONS"
    for option in command.options:
        spellings = ", ".join(rf"\fB{roff(it)}\fR" for it in option.spellings)
        yield f".TP\n{spellings}\\fI{roff(option.value)}\\fR\n{roff(option.help)}"
    if parts:
        yield ".SH COMMANDS"
    for part in parts:
        yield f".TP\n.BR {roff(part.page)} (1)\n{roff(part.summary)}"
    yield ".SH SEE ALSO"
    yield "The manual, in share/doc/sheaf." if parts else ".BR sheaf (1)"


def man_page(command: Command, release: str, parts: Sequence[Command] = ()) -> str:
    return "\n".join(man_lines(command, release, parts)) + "\n"
