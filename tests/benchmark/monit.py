"""Debian's Monit as the peer, with no web server, mail or log."""

import re
import signal
import subprocess
import time
from pathlib import Path

from .home import Home
from .measure import Times


def version() -> str:
    return subprocess.check_output(["monit", "-V"], text=True).split()[4]


class Monit:
    def __init__(self, home: Home, checks: list[str]) -> None:
        self.home = home
        own_files = [f"set {kind}file {home.path}/monit.{kind}" for kind in ("state", "id", "pid")]
        config = home.write("monitrc", "\n".join([*own_files, *checks, ""]))
        config.chmod(0o600)
        self.options = ["-c", str(config)]
        self.once = home.command("monit", *self.options, "validate", exit_code=1)

    def expect(self, *patterns: str) -> None:
        """It exits 1 whatever it finds, so its own account must show the checks to have passed."""
        verbose = self.home.command("sh", "-c", '! "$@" 2>&1', "-", *self.once.words, "-v")
        account = verbose.output().rsplit("-" * 20)[-1]
        account = re.sub("Cannot read proc file.*\n", "", account)
        assert all(re.search(pattern, account) for pattern in patterns), account
        assert not re.search("failed|not running|matches resource limit", account), account


class Daemon:
    """Monit as it is usually run. It pays for its start once, and stays in memory."""

    def __init__(self, monit: Monit) -> None:
        command = monit.home.command("monit", *monit.options, "-I", "-d", "3600")
        self.process = monit.home.start(command)
        self.folder = Path(f"/proc/{self.process.pid}")
        self._rest()

    def cycle(self) -> Times:
        start, spent = time.perf_counter(), self._cpu()
        self.process.send_signal(signal.SIGUSR1)
        self._rest()
        return Times((time.perf_counter() - start) * 1000, self._cpu() - spent)

    def memory(self) -> float:
        status = (self.folder / "status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    def _cpu(self) -> float:
        threads = self.folder.glob("task/*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6

    def _rest(self) -> None:
        """Returns when it has slept through a quarter of a second."""
        spent = None
        while spent != (spent := self._cpu()):
            time.sleep(0.25)
        assert self.process.poll() is None, "Monit has ended"
