"""Many units and a long journal, under a real user manager."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from .. import inside
from ..home import TMPFS, Home
from ..measure import in_turns
from ..table import Row

ENTRY = "INFO request %08.0f served: GET /api/items?page=3 200 in 12 ms"


def rows(_cleanup: ExitStack) -> Iterator[Row]:
    return inside.rows_of(__name__, "env", "JOURNAL=1", "tests/with-user-manager")


def measure(cleanup: ExitStack) -> Iterator[Row]:
    for entries in 1_000, 1_000_000:
        yield from journal(home_of_manager(cleanup), entries)
    for count in 20, 2_000:
        yield from units(home_of_manager(cleanup), count)


def home_of_manager(cleanup: ExitStack) -> Home:
    home = Home(cleanup, TMPFS)
    for name in "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS":
        home.environment[name] = os.environ[name]
    return home


def journal(home: Home, entries: int) -> Iterator[Row]:
    unit = f"talker-{entries}"
    script = f"read -r _ <{home.path}/go; seq -f '{ENTRY}' {entries}; echo END; exec sleep infinity"
    os.mkfifo(home.path / "go")
    home.command("systemd-run", "--user", f"--unit={unit}", "sh", "-c", script).output()
    run = home.watch([f'journal = "{unit}"\nmatch = "ERROR|panic"\ntimeout = "4m"'])
    at_start = (home.state / "last_run").read_bytes()
    home.write("go", "\n")
    journalctl = "journalctl", f"--user-unit={unit}"
    while home.command(*journalctl, "--lines=1", "--output=cat").output() != "END\n":
        time.sleep(0.2)

    # With its first bookmark put back, each run finds all of the entries new.
    backlog = replace(run, prepare=lambda: (home.state / "last_run").write_bytes(at_start))
    export = home.command(*journalctl, "--all", "--output=export", "--output-fields=MESSAGE")
    of_backlog, of_export = in_turns(1 if entries > 1_000 else 9, backlog.time, export.time)
    home.expect("OK", 1)
    yield Row(f"a run that reads {entries:,} entries of the journal", of_backlog.wall, "ms")
    yield Row("against `journalctl` printing them", of_backlog.wall / of_export.wall, "times")
    yield Row("the next run, with none that is new", in_turns(9, run.time)[0].wall, "ms", 100)


def units(home: Home, count: int) -> Iterator[Row]:
    """Of each four, one runs, one has set something up, one is a job, and one is its timer."""
    folder = Path(os.environ["XDG_RUNTIME_DIR"], "systemd/user")
    folder.mkdir(exist_ok=True)
    job = "[Service]\nType=oneshot\nExecStart=true\n"
    names = []
    for number in range(count // 4):
        (folder / f"job-{number}.service").write_text(job)
        (folder / f"job-{number}.timer").write_text("[Timer]\nOnActiveSec=1d\n")
        (folder / f"a-{number}.service").write_text("[Service]\nExecStart=sleep infinity\n")
        (folder / f"b-{number}.service").write_text(job + "RemainAfterExit=yes\n")
        names += [f"job-{number}.timer", f"a-{number}.service", f"b-{number}.service"]
    home.command("systemctl", "--user", "daemon-reload").output()
    home.command("systemctl", "--user", "start", *names).output()
    run = home.watch(['unit = "*"'])
    listing = home.command("systemctl", "--user", "list-units", "--all")
    of_run, of_listing = in_turns(9, run.time, listing.time)
    home.expect("OK", 1)
    yield Row(f'a run of `unit = "*"` among {count:,} units', of_run.wall, "ms", 1000)
    yield Row("against `systemctl list-units`", of_run.wall / of_listing.wall, "times")


if __name__ == "__main__":
    inside.print_rows(measure)
