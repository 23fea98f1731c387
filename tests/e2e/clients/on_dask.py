"""Two workers on the named kind of cluster, a task that fails, and one worker's cancellation."""

import sys

import dask_jobqueue
from distributed import Client

if __name__ == "__main__":
    cluster = getattr(dask_jobqueue, sys.argv[1])(
        cores=1,
        memory="1GB",
        walltime="00:10" if sys.argv[1] == "LSFCluster" else "00:10:00",
        log_directory="logs",
        local_directory="scratch",
        nanny=False,
        scheduler_options={"host": "127.0.0.1", "dashboard_address": None},
    )
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        client.wait_for_workers(2)
        print("sum", sum(client.gather(client.map(lambda it: it * it, range(10)))))
        print("failure", type(client.submit(lambda: 1 / 0).exception()).__name__)
