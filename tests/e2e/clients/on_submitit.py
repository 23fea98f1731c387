"""An array, a failure, a cancellation, and a job that saves its state and is requeued."""

import time
from pathlib import Path

import submitit


def square(number):
    return number * number


def fail():
    raise ValueError("as intended")


def idle(name):
    Path(name).touch()
    while True:
        time.sleep(0.05)


class Counter:
    def __call__(self, saves):
        self.saves = saves
        return saves or idle("counting")

    def checkpoint(self, saves):
        return submitit.helpers.DelayedSubmission(self, saves + 1)


def wait_until(condition):
    while not condition():
        time.sleep(0.05)


def state(job):
    return job.get_info(mode="force").get("State")


executor = submitit.AutoExecutor(folder="logs")
executor.update_parameters(timeout_min=30, slurm_array_parallelism=2, mem_gb=0.5)
print("cluster", executor.cluster)

jobs = executor.map_array(square, range(4))
print("array", [job.result() for job in jobs])

job = executor.submit(fail)
print("failure", "as intended" in str(job.exception()))
wait_until(lambda: state(job) == "FAILED")

job = executor.submit(idle, "idling")
wait_until(Path("idling").exists)
job.cancel()
wait_until(lambda: state(job) == "CANCELLED")

job = executor.submit(Counter(), 0)
wait_until(Path("counting").exists)
job._interrupt(timeout=False)
print("requeued", job.result())
