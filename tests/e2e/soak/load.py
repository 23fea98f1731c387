"""Submits a random mix of jobs to every site, and remembers what each was told."""

import collections
import contextlib
import dataclasses
import itertools
import json
import random

from harness import until

from soak.estate import SITE_GONE

# Uneven, so that work has a reason to cross.
SHARES = (0.55, 0.3, 0.15)
# Tasks that may be submitted and not yet started, so that faults strike submissions throughout.
BACKLOG = 200
RESULTS = "results"


@dataclasses.dataclass
class Order:
    """One submission. Its name is its own, and it has an id once a site has acknowledged it."""

    name: str
    home: str
    tasks: int = 0  # Of an array.
    portable: bool = False
    requeue: bool = True
    id: str | None = None
    sendings: int = 1

    def indices(self):
        return range(1, self.tasks + 1) if self.tasks else [0]


class Load:
    def __init__(self, estate, witness, seed):
        self.estate, self.witness, self.seed = estate, witness, seed
        self.orders = []
        self.tasks = collections.Counter()  # That each site has acknowledged.

    def feed(self, site, is_over):
        chance = random.Random(f"{self.seed} {site.name}")
        share = SHARES[self.estate.sites.index(site)]
        (site.work / RESULTS).mkdir()

        def has_room():
            return self.tasks[site.name] < share * (len(self.witness.runs) + BACKLOG)

        for number in itertools.count():
            until(lambda: is_over() or has_room())
            if is_over():
                return
            order = Order(f"{site.name}-{number}", site.name)
            order.tasks = chance.randint(2, 30) if chance.random() < 0.06 else 0
            order.portable = chance.random() < 0.6
            order.requeue = chance.random() < 0.75
            seconds = chance.choices([0, 0.1, 0.5, 3], [60, 25, 13, 2])[0]
            exit_code = 3 if chance.random() < 0.05 else 0
            self.orders.append(order)
            submit = self.by_client if order.portable else self.by_api
            submit(site, order, seconds, exit_code, chance)
            if order.id:
                self.tasks[site.name] += len(order.indices())

    def by_client(self, site, order, seconds, exit_code, chance):
        """The client retries by itself. If it gives up, there may be one job or none."""
        result = f"{RESULTS}/{order.name}.{'%a' if order.tasks else 0}"
        words = ["-J", order.name, "-t", "5m", "-o", f"{result}.log", "--software", "gates"]
        words += ["--stage-in", site.write("input", f"{chance.randrange(100)}\n")]
        words += ["--stage-out", f"mark::{result}"]
        words += ["-a", f"1-{order.tasks}"] if order.tasks else []
        words += [] if order.requeue else ["--no-requeue"]
        words += ["--exclude-site", site.name] if chance.random() < 0.1 else []
        text = self.witness.script(seconds, "mark", exit_code)
        answer = site.run("submit", *words, "--wrap", text, status=None)
        if answer.returncode == 0:
            order.id = answer.stdout.strip()
        else:
            is_full = "No space left" in answer.stderr or "cannot write to its" in answer.stderr
            assert answer.returncode == 3 or is_full, answer.stderr
            until(lambda: site.run("nodes", status=None).stderr == "")

    def by_api(self, site, order, seconds, exit_code, chance):
        """Sends it under one key until it is acknowledged. Some first answers go unread."""
        result = f"{RESULTS}/{order.name}.${{SHEAF_TASK_ID:-0}}"
        terms = {"name": order.name, "request": {"time_s": 300}, "requeue": order.requeue}
        terms |= {"array": f"1-{order.tasks}"} if order.tasks else {}
        command = ["/bin/sh", "-c", self.witness.script(seconds, result, exit_code)]
        program = {"arguments": command, "directory": str(site.work), "output": "/dev/null"}
        submission = {"key": order.name, "terms": terms, "program": program}
        body = json.dumps(submission | {"environment": ["PATH=/usr/bin:/bin"]})

        def is_acknowledged():
            with contextlib.suppress(*SITE_GONE):
                status, answer = site.api("POST", "/v1/jobs", body)
                assert status in (200, 201, 507), answer
                if status != 507:
                    order.id = answer["job"]["id"]
                    return True
            order.sendings += 1
            return False

        if chance.random() < 0.05:
            order.sendings += 1
            head = f"POST /v1/jobs HTTP/1.1\r\nContent-Length: {len(body)}\r\n\r\n"
            with contextlib.suppress(OSError), site.connect() as connection:
                connection.sendall((head + body).encode())
        until(is_acknowledged)
