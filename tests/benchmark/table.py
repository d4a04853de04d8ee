"""Figures beside their limits, in Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Row:
    label: str
    value: float
    unit: str
    limit: float | None = None
    aim: float | None = None

    def is_over(self, bound: float | None) -> bool:
        return bound is not None and self.value > bound

    def cells(self) -> list[str]:
        value = f"{self.value}" if isinstance(self.value, int) else f"{self.value:.2f}"
        bounds = []
        if self.limit is not None:
            bounds.append(f"{self.limit:g}" + (": **MISSED**" if self.is_over(self.limit) else ""))
        if self.aim is not None:
            bounds.append(f"aim {self.aim:g}" + (": **missed**" if self.is_over(self.aim) else ""))
        return [self.label, f"{value} {self.unit}".strip(), ", ".join(bounds)]


def show(title: str, rows: Iterable[Row]) -> int:
    """Prints each row as it comes, and counts the missed limits."""
    print(f"\n### {title}\n\n| | Measured | At most |\n|---|--:|---|")
    misses = 0
    for row in rows:
        label, value, bounds = row.cells()
        print(f"| {label:66} | {value:>11} | {bounds} |", flush=True)
        misses += row.is_over(row.limit)
    return misses
