"""The ways in which measuring goes wrong."""


class BenchError(Exception):
    """Ends the run: a figure taken after this could not be trusted."""


class Unavailable(Exception):
    """A system cannot be had on this machine; the run goes on without it."""
