"""The time, the memory and the system calls of a command."""

import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from tempfile import NamedTemporaryFile

SILENCE = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in (0, 1, 2)]


@dataclass
class Times:
    """In milliseconds. CPU time is user and system time, with that of children."""

    wall: float
    cpu: float


@dataclass
class Command:
    words: list[str]
    environment: dict[str, str]
    exit_code: int = 0
    # Called before each run, outside the measurement.
    prepare: Callable[[], object] = lambda: None

    def output(self) -> str:
        self.prepare()
        ended = subprocess.run(
            self.words,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert ended.returncode == self.exit_code, ended
        return ended.stdout

    def time(self) -> Times:
        self.prepare()
        start = time.perf_counter()
        pid = os.posix_spawn(self.words[0], self.words, self.environment, file_actions=SILENCE)
        _, status, usage = os.wait4(pid, 0)
        wall = time.perf_counter() - start
        assert os.waitstatus_to_exitcode(status) == self.exit_code, (self.words, status)
        return Times(wall * 1000, (usage.ru_utime + usage.ru_stime) * 1000)

    def peak_memory(self, runs: int = 9) -> float:
        """In MiB. It takes GNU time, because a child of ours would start with our own peak."""
        peaks = (self._report_of("/usr/bin/time", "-qf", "%M") for _ in range(runs))
        return max(map(int, peaks)) / 1024

    def count_calls(self, *names: str) -> int:
        trace = self._report_of("/usr/bin/strace", "-f", f"--trace={','.join(names)}")
        return sum(trace.count(f" {name}(") for name in names)

    def count_syncs(self) -> int:
        return self.count_calls("fsync", "fdatasync", "sync", "syncfs")

    def _report_of(self, *tool: str) -> str:
        with NamedTemporaryFile() as report:
            replace(self, words=[*tool, "-o", report.name, *self.words]).time()
            return Path(report.name).read_text()


def in_turns(turns: int, *timers: Callable[[], Times]) -> list[Times]:
    """The medians of each. They alternate, so that drift and other load hit all alike."""
    _warm_up, *rounds = [[timer() for timer in timers] for _ in range(turns + 1)]
    return [
        Times(median(it.wall for it in runs), median(it.cpu for it in runs))
        for runs in zip(*rounds)
    ]
