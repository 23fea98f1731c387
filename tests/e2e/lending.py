"""Machines with owners, and programs that save their work."""

import os
import time

from harness import until

# Counts to its argument, a line and a tenth of a second for each, and saves at SIGTERM.
COUNTER = """
import os, signal, sys, time
stop = []
signal.signal(signal.SIGTERM, lambda *_: stop.append(True))
count = int(open("state").read()) if os.path.exists("state") else 0
while count < int(sys.argv[1]) and not stop:
    count += 1
    print(count, flush=True)
    with open("journal", "a") as journal:
        print(count, file=journal)
    time.sleep(0.1)
open("state", "w").write(str(count))
"""
# Only its keyboard counts, since the machine that runs the tests is busy.
BY_KEYBOARD = {"start": "KeyboardIdle >= 2", "suspend": "KeyboardIdle < 2"}


def numbers(last):
    return "".join(f"{number}\n" for number in range(1, last + 1))


def owner_table(terminal, **keys):
    """Each value is text, unless it is a list or a number."""
    keys = {"preset": "desktop", "terminals": [str(terminal)], "input": []} | keys
    return "\n".join(["[owner]", *(f"{key} = {value!r}" for key, value in keys.items())])


class Desk:
    """A lent node, whose owner types at a file that stands for a terminal."""

    def __init__(self, grid, name, node="", invite=(), more="", **keys):
        self.name = name
        self.terminal = grid.site.root / f"{name}.tty"
        self.terminal.touch()
        self.leave()
        table = owner_table(self.terminal, **(BY_KEYBOARD | keys))
        self.machine = grid.node(name, invite=invite, node=f"{node}\n{table}\n{more}")

    def sit_down(self):
        """As if typing for the next hour."""
        os.utime(self.terminal, (time.time() + 3600, 0))

    def leave(self):
        os.utime(self.terminal, (0, 0))

    def view(self):
        return self.machine.json("owner")


def submit_counter(site, last, *words):
    site.write("count.py", COUNTER)
    text = f"python3 count.py {last}; echo done >&2"
    return site.shell(text, "--stage-in", "count.py", "-e", "errors", *words)


def attempts(site, job):
    return site.show(job)["attempt_list"]


def await_lines(site, job, count):
    until(lambda: len(site.out("logs", job, status=None).splitlines()) >= count)


def await_checkpoint(site, job, attempt):
    until(lambda: any(it["number"] == attempt and it["saved_ms"] for it in attempts(site, job)))
