"""Parts that take root and namespaces. Their file is run again inside those, and prints its rows."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import asdict

from .table import Row

VARIABLES = "BENCH_BINARY", "BENCH_BASELINE", "BENCH_BUILD", "PYTHONPATH"


def rows_of(module: str, *wrapper: str) -> Iterator[Row]:
    sudo = ["sudo"] if os.geteuid() else []
    variables = [f"{name}={os.environ[name]}" for name in VARIABLES]
    python = ["env", *variables, "/usr/bin/python3", "-B", "-m", module]
    for fields in json.loads(subprocess.check_output([*sudo, *wrapper, *python])):
        yield Row(**fields)


def print_rows(measure: Callable[[ExitStack], Iterator[Row]]) -> None:
    with ExitStack() as cleanup:
        print(json.dumps([asdict(row) for row in measure(cleanup)]))
