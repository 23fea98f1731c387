"""A user's shell, on whose PATH are either Sheaf's stand-ins or a real cluster's commands."""

import re
import subprocess

from harness import PATIENCE, until


class Shell:
    def __init__(self, site, env):
        self.site, self.env = site, env

    @classmethod
    def with_stand_ins(cls, site, *options):
        folder = site.root / "stand-ins"
        site.run("shims", folder, *options)
        return cls(site, {"PATH": f"{folder}:{site.env['PATH']}", "USER": "root"})

    def run(self, line, stdin="", timeout=PATIENCE):
        process = self.site.spawn("bash", "-c", line, env=self.env)
        out, err = process.communicate(stdin, timeout=timeout)
        return subprocess.CompletedProcess(line, process.returncode, out, err)

    def out(self, line, **options):
        """What a command prints that succeeds, and has nothing to complain of."""
        done = self.run(line, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def submit(self, line, **options):
        return re.search(r"\d+", self.out(line, **options))[0]

    def await_out(self, line, text):
        until(lambda: self.run(line).stdout == text)

    def refusal(self, line, **options):
        done = self.run(line, **options)
        assert done.returncode != 0
        assert done.stdout == ""
        return done.stderr
