"""The soak test's audit finds each kind of broken promise."""

import pytest
from soak.audit import audit
from soak.load import Order
from soak.records import Job, Task
from soak.witness import Run


class Case:
    """A job that was lost on one node, and has completed on another."""

    def __init__(self):
        self.order = Order("x", "lab", id="1")
        self.attempts = [
            {"number": 1, "reason": "lost", "nodes": ["a"]},
            {"number": 2, "reason": None, "nodes": ["b"]},
        ]
        self.story = {"state": "completed", "reason": None, "message": None, "exit_code": 0}
        self.story |= {"attempts": 2, "attempt_list": self.attempts}
        self.task = Task(self.story, "second", 1)
        self.jobs = [Job("1", {0: self.task})]
        self.runs = [Run("first", 1, "a"), Run("second", 2, "b", 0)]

    def verdict(self):
        return "\n".join(audit([self.order], {"x": self.jobs}, {("x", 0): self.runs}))


BREACHES = {
    "the acknowledged job 1 is lost": lambda it: it.jobs.clear(),
    "no site has a record": lambda it: it.jobs.clear(),
    "one submission has made": lambda it: it.jobs.append(Job("2", {})),
    "it is running": lambda it: it.story.update(state="running"),
    "given up": lambda it: it.story.update(state="failed", reason="lost"),
    "in spite of --no-requeue": lambda it: setattr(it.order, "requeue", False),
    "started more often": lambda it: it.runs.append(Run("third", 2, "a")),
    "2 of its results were accepted": lambda it: it.attempts[0].update(reason=None),
    "did not end as its record says": lambda it: setattr(it.runs[1], "exit_code", None),
    "is not that of attempt 2": lambda it: setattr(it.task, "result", "first"),
    "2 completions": lambda it: setattr(it.task, "completions", 2),
}


@pytest.mark.parametrize("words", BREACHES)
def test_it_is_found(words):
    case = Case()
    assert case.verdict() == ""
    BREACHES[words](case)
    assert words in case.verdict()
