"""Figures beside their limits, in Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Row:
    label: str
    value: float
    unit: str
    limit: float | None = None

    def is_missed(self) -> bool:
        return self.limit is not None and self.value > self.limit

    def cells(self) -> list[str]:
        value = f"{self.value}" if isinstance(self.value, int) else f"{self.value:.2f}"
        limit = "" if self.limit is None else f"{self.limit:g}"
        mark = ": **MISSED**" if self.is_missed() else ""
        return [self.label, f"{value} {self.unit}".strip(), limit + mark]


def show(title: str, rows: Iterable[Row]) -> int:
    """Prints each row as it comes, and counts the missed limits."""
    print(f"\n### {title}\n\n| | Measured | At most |\n|---|--:|---|")
    misses = 0
    for row in rows:
        label, value, limit = row.cells()
        print(f"| {label:66} | {value:>11} | {limit} |", flush=True)
        misses += row.is_missed()
    return misses
