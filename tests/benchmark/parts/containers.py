"""A `container` check among a hundred containers of a real Podman."""

from collections.abc import Iterator
from contextlib import ExitStack

from .. import inside
from ..home import TMPFS, Home
from ..measure import in_turns
from ..table import Row

COUNT = 100


def rows(_cleanup: ExitStack) -> Iterator[Row]:
    return inside.rows_of(__name__, "tests/with-podman")


def measure(cleanup: ExitStack) -> Iterator[Row]:
    home = Home(cleanup, TMPFS)
    options = ["--detach", "--restart=always", "--rootfs", "/run/busybox"]
    start = home.command("podman", "run", *options, "sleep", "3600")
    ids = [start.output().strip() for _ in range(COUNT)]
    run = home.watch(['container = "*"\nengine = "podman"'])
    ps = home.command("podman", "ps", "--all", "--no-trunc", "--format", "{{.ID}} {{.Names}}")
    inspect = home.command("podman", "container", "inspect", *ids)
    of_run, of_ps, of_inspect = in_turns(20, run.time, ps.time, inspect.time)
    yield Row(f"a run over {COUNT} containers of Podman", of_run.wall, "ms")
    own_calls = of_ps.wall + of_inspect.wall
    yield Row("against Podman's own `ps` and `inspect`", of_run.wall / own_calls, "times", 1.5)
    yield Row("the same in CPU time", of_run.cpu / (of_ps.cpu + of_inspect.cpu), "times", 1.5)


if __name__ == "__main__":
    inside.print_rows(measure)
