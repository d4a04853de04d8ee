"""What a person waits for, on a host with 4 checks and on one with 200. Half of them are DOWN."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace

from ..home import BINARY, TMPFS, Home
from ..measure import Command, in_turns
from ..table import Row
from . import growth

# In milliseconds. A person takes less than this for no wait at all.
AT_ONCE = 100
# For what runs every check.
SOON = 1000


def rows(cleanup: ExitStack) -> Iterator[Row]:
    small, large = (commands(Home(cleanup, TMPFS), checks) for checks in (4, 200))
    for (label, few, limit), (_, many, _) in zip(small, large):
        of_few, of_many = in_turns(15, few.time, many.time)
        yield Row(f"{label}: {of_few.wall:.1f} ms with 4 checks", of_many.wall, "ms", limit)


def commands(home: Home, checks: int) -> Iterator[tuple[str, Command, int]]:
    """Each starts from the same files, which have 50 incidents of each check in their history."""
    growth.incidents(home, checks)
    broken = home.write("broken.json", '{"verdict": "DOWN", "reasons": ["the disk is full"]}')
    keys = home.cat_check(), f'command = ["cat", "{broken}"]'
    tables = [f"[checks.c{number}]\n{keys[number % 2]}" for number in range(checks - 1)]
    tables += ["[checks.last]\njob = true", '[notify.hook]\ncommand = "true"']
    home.write(".config/trackt-health/config.toml", "\n".join(tables))
    for _ in range(3):
        home.product("run").output()
    put_back = home.snapshot()

    for line, exit_code, limit in [
        ("--help", 0, AT_ONCE),
        ("status", 2, AT_ONCE),
        ("status --line", 2, AT_ONCE),
        ("status --json", 2, AT_ONCE),
        ("show c1", 0, AT_ONCE),
        ("history", 0, AT_ONCE),
        ("validate", 0, AT_ONCE),
        ("add c0 --replace --memory 1%", 0, AT_ONCE),
        ("set c0 --every 1h", 0, AT_ONCE),
        ("remove c0", 0, AT_ONCE),
        ("ack", 0, AT_ONCE),
        ("snooze 1h", 0, AT_ONCE),
        ("forget c1", 0, AT_ONCE),
        ("check c0", 0, AT_ONCE),
        ("report last DOWN", 0, AT_ONCE),
        ("notify list", 0, AT_ONCE),
        ("test hook", 0, AT_ONCE),
        ("check", 2, SOON),
        ("set c* --every 1h", 0, SOON),
    ]:
        command = home.product(*line.split(), exit_code=exit_code)
        yield f"`{line}`", replace(command, prepare=put_back), limit

    put_back()
    # Whether it finds fault with the lack of a timer depends on how the machine has booted.
    doctor = home.command("sh", "-c", '"$0" doctor --json | grep -q findings', BINARY)
    yield "`doctor`", doctor, SOON

    tab = home.product("--complete", "--", "trackt-health", "show", "c")
    assert len(tab.output().splitlines()) == checks - 1
    yield "Tab after `show`", tab, AT_ONCE

    (home.path / ".local/bin").mkdir()
    (home.path / ".local/bin/trackt-health").symlink_to(BINARY)
    watcher = Home(home.cleanup, TMPFS)
    asking = json.dumps(["env", f"HOME={home.path}"])
    watcher.write(".config/trackt-health/config.toml", f"checks.peer.peer = {asking}")
    assert "c1" in watcher.product("check", exit_code=2).output()
    yield "a run that asks such a host, as its peer", watcher.product("run"), AT_ONCE
