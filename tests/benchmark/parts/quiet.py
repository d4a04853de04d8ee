"""What is paid every five minutes, at every prompt, and on the disk."""

from collections.abc import Iterator
from contextlib import ExitStack

from ..home import BINARY, Home
from ..measure import in_turns
from ..table import Row


def rows(cleanup: ExitStack) -> Iterator[Row]:
    home = Home(cleanup)
    tick = home.watch([home.cat_check()])
    bare = home.command("cat", str(home.says("OK")))
    of_bare, of_tick = in_turns(1000, bare.time, tick.time)
    yield Row("the bare check, `cat` of a verdict", of_bare.wall, "ms")
    yield Row("a tick with that check", of_tick.wall, "ms")
    yield Row("the tick against the bare check", of_tick.wall / of_bare.wall, "times", 4, aim=3)
    yield Row("its peak memory", tick.peak_memory(), "MiB", 6)
    yield Row("its fsyncs", tick.count_syncs(), "", 0)
    yield Row("its sockets", tick.count_calls("socket"), "", 0)

    version, line = home.product("--version"), home.product("status", "--line")
    of_version, of_line = in_turns(1000, version.time, line.time)
    yield Row("`status --line`", of_line.wall, "ms")
    yield Row("`status --line` against `--version`", of_line.wall / of_version.wall, "times", 2)

    stripped = home.path / "stripped"
    home.command("strip", "-o", str(stripped), BINARY).output()
    yield Row("the stripped binary", stripped.stat().st_size / 1e6, "MB", 8)
