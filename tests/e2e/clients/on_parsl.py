"""Tasks on a block that the named provider starts, then a job that fails and one cancelled."""

import sys
import time

import parsl
from parsl import launchers, providers
from parsl.executors import HighThroughputExecutor


@parsl.python_app
def inverse(number):
    return 1 / number


def await_state(provider, job, *names):
    while provider.status([job])[0].state.name not in names:
        time.sleep(0.1)


kind = sys.argv[1]
options = {"walltime": "00:10:00", "init_blocks": 1, "max_blocks": 1, "worker_init": sys.argv[2]}
if kind == "SlurmProvider":
    options |= {"launcher": launchers.SrunLauncher(), "exclusive": False}
else:
    options |= {"launcher": launchers.SimpleLauncher()}
provider = getattr(providers, kind)(**options)
executor = HighThroughputExecutor(
    address="127.0.0.1", max_workers_per_node=1, provider=provider, encrypted=False
)
with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=0.2)):
    print("sum", sum(inverse(it).result() for it in (1, 2, 4)))
    print("failure", type(inverse(0).exception()).__name__)

    provider.launcher = launchers.SimpleLauncher()
    await_state(provider, provider.submit("exit 3", 1), "FAILED", "COMPLETED")
    job = provider.submit("sleep 600", 1)
    await_state(provider, job, "RUNNING")
    print("cancelled", provider.cancel([job]))
