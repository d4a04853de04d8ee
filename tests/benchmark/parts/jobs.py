"""What the wrapper costs a job, and how soon its failure is on the screen."""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import median

from ..desktop import Desktop
from ..home import TMPFS, Home
from ..measure import in_turns
from ..table import Row


def rows(cleanup: ExitStack) -> Iterator[Row]:
    delay = median(exit_to_toast(Home(cleanup)) for _ in range(15))
    yield Row("from a job's exit to its toast on dunst, with state on disk", delay, "ms", 100)

    home = Home(cleanup, TMPFS)
    bare, wrapped = home.command("true"), home.product("job", "quick", "--", "true")
    of_bare, of_wrapped = in_turns(300, bare.time, wrapped.time)
    added = of_wrapped.wall - of_bare.wall
    yield Row("what the wrapper adds to a success, with state on tmpfs", added, "ms", 15)

    flood = "head -c 1000000000 /dev/zero"
    piped = home.command("sh", "-c", f"{flood} | cat")
    wrapped = home.product("job", "flood", "--", *flood.split())
    # The time of either varies threefold from one turn to the next, so this takes many.
    of_piped, of_wrapped = in_turns(41, piped.time, wrapped.time)
    ratio = of_wrapped.wall / of_piped.wall
    yield Row("a job that prints 1 GB, against a pipe through `cat`", ratio, "times", 1.3)
    yield Row("its peak memory", wrapped.peak_memory(3), "MiB")


def exit_to_toast(home: Home) -> float:
    """The job fails as soon as its input is closed."""
    desktop = Desktop(home)
    wrapper = home.start(home.product("job", "backup", "--", "sh", "-c", "echo began; read -r _"))
    assert wrapper.stdin and wrapper.stdout and wrapper.stdout.readline() == "began\n"
    desktop.clear()
    end = time.perf_counter()
    wrapper.stdin.close()
    return (desktop.arrival_of("backup is DOWN") - end) * 1000
