"""Measures Sheaf beside Slurm, HTCondor and bare xargs, in one run on one machine.

The same rules hold for every system:

- Only one is up at a time. Each measure, and each repeat of the array, starts it afresh with empty
  state in one folder on a real disk. Starting and stopping are not timed.
- A scheduler has 32 slots, and is driven through its own command-line client.
- Clients and jobs get the same small environment: PATH, HOME, LANG=C, and the one variable that
  tells a client where its server is. Jobs' output goes to /dev/null.
- Times come from this process's monotonic clock, and include starting the client.
- Every job must be recorded as successful, or the run fails.

Each module in `measures` gives its method, and each in `systems` how that system is set up.
"""
