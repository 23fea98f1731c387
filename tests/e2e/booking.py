"""What the tests of reservations share."""

import json
import math
import time
from datetime import UTC, datetime

from harness import instant

# Shell text for a job that says when it really began.
STAMP = "date +%s.%N"


def soon(seconds):
    """A whole second, about so far ahead."""
    return datetime.fromtimestamp(math.ceil(time.time()) + seconds, UTC).isoformat()


def reserve(site, *words):
    return str(int(site.out("reserve", *words)))


def shown(site, reservation):
    return site.json("reserve", "show", reservation)


def refused(site, *words):
    result = site.run("reserve", "--json", *words, status=1)
    assert result.stderr.startswith("sheaf: no reservation: ")
    return json.loads(result.stdout)


def states(site, *words):
    return {it["id"]: it["state"] for it in site.json("reserve", "list", *words)}


def lateness(site, job, start):
    """In seconds, for a job whose first line is a STAMP."""
    late = float(site.output(job).splitlines()[0]) - instant(start)
    print(f"job {job} began {late:.3f} s after its time")
    return late
