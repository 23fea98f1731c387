"""Completion for bash and zsh."""

import re
import shlex
from collections.abc import Iterable

from manuals.help import Command, Option

JOB_IDS = "sheaf jobs 2>/dev/null | awk '$1 ~ /^[0-9]/ { print $1 }'"

BASH = """\
# Completion for sheaf, made from its help.
_sheaf() {
    local word=$2 before=$3 options='' valued='' operands='' jobs=''
    COMPREPLY=()
    ((COMP_CWORD > 1)) || { mapfile -t COMPREPLY < <(compgen -W '%s' -- "$word"); return; }
    case ${COMP_WORDS[1]} in
%s
    esac
    # With no reply, bash offers files.
    [[ " $valued " == *" $before "* || " ${COMP_WORDS[*]:2:COMP_CWORD-2} " == *" -- "* ]] && return
    ((COMP_CWORD == 2)) || operands=''
    [[ $word != -* ]] || { operands=$options; jobs=''; }
    [[ -z $jobs ]] || operands=$(%s)
    mapfile -t COMPREPLY < <(compgen -W "$operands" -- "$word")
}
complete -o default -F _sheaf sheaf
"""

ZSH = """\
#compdef sheaf
# Completion for sheaf, made from its help.
_sheaf_jobs() { compadd -- $(%s) }
if ((CURRENT == 2)); then
    local -a verbs=(
%s
    )
    _describe command verbs
    return
fi
shift words
((CURRENT--))
case $words[1] in
%s
esac
"""


def spelled(options: Iterable[Option]) -> str:
    return " ".join(it for option in options for it in option.spellings)


def for_bash(commands: list[Command]) -> str:
    cases = (
        f"        {it.word}) options='{' '.join(option.name for option in it.options)}'"
        f" valued='{spelled(option for option in it.options if option.needs_value)}'"
        f" operands='{' '.join(it.verbs)}' jobs={'yes' if it.takes_jobs else ''} ;;"
        for it in commands
    )
    return BASH % (" ".join(it.word for it in commands), "\n".join(cases), JOB_IDS)


def zsh_specs(command: Command) -> list[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    specs = []
    for option in command.options:
        action = "_files" if re.search("FILE|DIR|PATH|TABLE|TRACE", option.value) else " "
        value = f":{escaped(option.value.strip())}:{action}" if option.needs_value else ""
        specs += [f"*{it}[{escaped(option.help)}]{value}" for it in option.spellings]
    if command.verbs:
        specs.append(f"1:verb:({' '.join(command.verbs)})")
    return [*specs, "*:job:_sheaf_jobs" if command.takes_jobs else "*:file:_files"]


def for_zsh(commands: list[Command]) -> str:
    verbs = (f"        {shlex.quote(f'{it.word}:{it.summary}')}" for it in commands)
    cases = (f"    {it.word}) _arguments -S {shlex.join(zsh_specs(it))} ;;" for it in commands)
    return ZSH % (JOB_IDS, "\n".join(verbs), "\n".join(cases))
