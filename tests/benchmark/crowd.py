"""Sleeping processes, for checks to find and to search among."""

import os
import signal

from .home import Home
from .measure import SILENCE


def count() -> int:
    return sum(name.isdigit() for name in os.listdir("/proc"))


class Crowd:
    def __init__(self, home: Home) -> None:
        self.sleep = home.command("sleep", "1h")
        self.pids: list[int] = []
        home.cleanup.callback(self._end)

    def daemons(self, number: int) -> list[str]:
        """Starts so many with a name each, which no other process has in its arguments."""
        names = [f"daemon-{os.getpid()}-{index:03}" for index in range(number)]
        for name in names:
            self._start(f"/usr/sbin/{name}")
        return names

    def fill_host_to(self, total: int) -> None:
        for index in range(total - count()):
            self._start(f"/usr/lib/bystander/worker-{index}")

    def _start(self, title: str) -> None:
        program, *arguments = self.sleep.words
        self.pids.append(os.posix_spawn(program, [title, *arguments], {}, file_actions=SILENCE))

    def _end(self) -> None:
        for pid in self.pids:
            os.kill(pid, signal.SIGKILL)
        for pid in self.pids:
            os.waitpid(pid, 0)
