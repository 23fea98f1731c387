"""Bulk submission through the site's API, as a program would do it."""

import http.client
import json
import socket
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.errors import BenchError
from bench.systems.sheaf import Sheaf

BATCH = 10_000
Json = dict[str, Any]


class Connection(http.client.HTTPConnection):
    def __init__(self, path: Path) -> None:
        super().__init__("site")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(str(self._path))


def ask(sheaf: Sheaf, path: str, body: bytes | None = None) -> Any:
    connection = Connection(sheaf.home / "site.sock")
    try:
        connection.request("POST" if body else "GET", path, body)
        answer = connection.getresponse()
        text = answer.read()
    finally:
        connection.close()
    if answer.status != 200:
        raise BenchError(f"{path} answered {answer.status}: {text.decode()}")
    return json.loads(text)


def batch(folder: Path, jobs: list[Json]) -> bytes:
    """Separate jobs with a script and an environment of the usual size."""
    common = {
        "key": uuid.uuid4().hex,
        "terms": {"name": "job"},
        "program": {
            "interpreter": ["/bin/sh"],
            "script_name": "job.sh",
            "directory": str(folder),
            "submit_directory": str(folder),
            "output": "/dev/null",
        },
        "script": "#!/bin/sh\n" + "# A comment.\n" * 40 + 'echo "$1"\n',
        "environment": [f"VARIABLE_{n}={'x' * 40}" for n in range(50)],
    }
    return json.dumps({"common": common, "jobs": jobs}).encode()


def job(number: int, request: Json | None = None) -> Json:
    return {"name": f"sample-{number}", "arguments": [f"data/{number}.csv"], "request": request}


def batches(folder: Path, count: int, make: Callable[[int], Json] = job) -> Iterator[bytes]:
    for first in range(0, count, BATCH):
        yield batch(folder, [make(number) for number in range(first, min(first + BATCH, count))])


def send(sheaf: Sheaf, body: bytes) -> int:
    """Gives the last id."""
    entries = ask(sheaf, "/v1/batches", body)["jobs"]
    if refused := [entry["error"] for entry in entries if entry["error"]]:
        raise BenchError(f"a job was refused: {refused[0]['message']}")
    return int(entries[-1]["id"])


def send_all(sheaf: Sheaf, bodies: list[bytes]) -> None:
    """Two at a time, so that the site does not wait for the client."""
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda body: send(sheaf, body), bodies))


def live_jobs(sheaf: Sheaf) -> int:
    return int(ask(sheaf, "/v1/job-count")["count"])
