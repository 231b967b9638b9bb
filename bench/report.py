"""Figures and goals, printed as Markdown tables."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bench.data import Dataset
from bench.timing import Medians

Figures = Mapping[str, Medians]
"""By operation."""


@dataclass(frozen=True)
class Goal:
    what: str
    measured: float
    floor: float | None = None
    target: float | None = None
    at_most: bool = False
    unit: str = "x"

    def verdict(self, bound: float | None) -> str:
        if bound is None:
            return ""
        met = self.measured <= bound if self.at_most else self.measured >= bound
        return f"{'≤' if self.at_most else ''}{bound:g}{self.unit} {'met' if met else 'MISSED'}"


def leads(figures: Figures, ours: str, rivals: Collection[str]) -> dict[str, float]:
    """For each operation, how many times faster we are than the fastest of the rivals that did it."""
    return {
        operation: min(times) / medians[ours]
        for operation, medians in figures.items()
        if ours in medians and (times := [medians[rival] for rival in rivals if rival in medians])
    }


def worst(what: str, ratios: Mapping[str, float], floor: float | None, target: float | None) -> Iterator[Goal]:
    """Nothing, if the flags or a missing peer left nothing to compare."""
    if ratios:
        operation = min(ratios, key=ratios.__getitem__)
        yield Goal(f"{what} (worst: {operation})" if len(ratios) > 1 else what, ratios[operation], floor, target)


def only(ratios: Mapping[str, float], *beginnings: str) -> dict[str, float]:
    return {operation: ratio for operation, ratio in ratios.items() if operation.startswith(beginnings)}


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    print(f"\n### {title}\n")
    for label, *cells in lines:
        print("|", " | ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]), "|", flush=True)


def print_figures(title: str, figures: Figures, unit: str = "µs") -> None:
    scale = {"µs": 1e6, "ms": 1e3}[unit]
    names = list(dict.fromkeys(name for medians in figures.values() for name in medians))
    rows = [
        [operation, *(f"{medians[name] * scale:,.0f}" if name in medians else "-" for name in names)]
        for operation, medians in figures.items()
    ]
    if rows:
        print_table(title, [f"Median {unit}", *names], rows)


def across(title: str, datasets: Iterable[Dataset], measure: Callable[[Dataset], Figures]) -> Figures:
    """Measures and prints each dataset in turn. In the result, an operation's name ends with its dataset."""
    figures = {}
    for data in datasets:
        found = measure(data)
        print_figures(f"{title}, {data}", found)
        figures |= {f"{operation}; {data}": medians for operation, medians in found.items()}
    return figures


def print_goals(goals: Iterable[Goal]) -> None:
    rows = [[g.what, f"{round(g.measured, 2):,g}{g.unit}", g.verdict(g.floor), g.verdict(g.target)] for g in goals]
    print_table("Floors and targets", ["Goal", "Measured", "Floor", "Target"], rows)
