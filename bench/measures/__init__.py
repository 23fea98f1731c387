"""The measures, by the name that ONLY= takes. A new one is a module and a line here."""

from collections.abc import Callable

from bench.figure import Figure
from bench.measures import (
    agents,
    array,
    backlog,
    bulk,
    churn,
    grid,
    idle,
    labs,
    lending,
    mpi,
    pilots,
    report,
    simulated,
    staging,
    start,
    submit,
    submitit,
    traces,
)
from bench.settings import Settings
from bench.systems.system import System

MEASURES: dict[str, Callable[[list[System], Settings], list[Figure]]] = {
    "array": array.measure,
    "start": start.measure,
    "submit": submit.measure,
    "idle": idle.measure,
    "pilots": pilots.measure,
    "mpi": mpi.measure,
    "staging": staging.measure,
    "lending": lending.measure,
    "labs": labs.measure,
    "report": report.measure,
    "submitit": submitit.measure,
    "traces": traces.measure,
    "grid": grid.measure,
    "backlog": backlog.measure,
    "bulk": bulk.measure,
    "agents": agents.measure,
    "churn": churn.measure,
    "simulated": simulated.measure,
}
