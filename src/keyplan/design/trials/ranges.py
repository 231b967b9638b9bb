"""Asking the miniature for a range like the example's, so that what it reads stands for what production would."""

from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

from keyplan.design.generate.profile import Values
from keyplan.design.generate.values import is_day, moment_of, written_like
from keyplan.design.trials.miniature import Miniature
from keyplan.model.parameters import Parameter
from keyplan.model.pattern_schema import PatternSchema, Source

_WIDEST = 1 / 8
"""A range is widened to no more than this share of its collection."""
_NO_ARITHMETIC = (TypeError, ValueError, ArithmeticError)


class Trial(NamedTuple):
    """One call of a pattern."""

    arguments: Values
    magnification: float = 1
    """The share of the collection that its key range takes here, over the share that it takes in production."""


def bound_at(pattern: PatternSchema, parameter: Parameter, value: Any) -> Any:
    """One end of a range that starts at this value and is as wide as the example's, or else the example's own end."""
    example = pattern.example or {}
    lower, upper = _ends(pattern, parameter.field)
    if lower and upper:
        with suppress(*_NO_ARITHMETIC):
            end = _moved(value, _gap(example[lower.name], example[upper.name]))
            return end if parameter is upper else value
    return example[parameter.name]


class KeyWindow:
    """The example's range on the sort key, among the rows that share the values of the `equal` fields."""

    def __init__(self, miniature: Miniature, pattern: PatternSchema, source: Source, equal: list[str]) -> None:
        self._miniature, self._source, self._equal = miniature, source, equal
        self._kind = miniature.profile[source.schema]
        free = (field.name for template in source.layout.sort for field in template.fields if field.name not in equal)
        self._name = next(free, "") if pattern.operation == "Query" else ""
        fields = {own: field for field, own in source.fields.items()}
        self._lower, self._upper = _ends(pattern, fields[self._name]) if self._name in fields else (None, None)

    def trial(self, arguments: Values, group: list[Values]) -> Trial:
        if self._lower or self._upper:
            thinness = self._miniature.thinness(self._source.schema, self._source.layout, self._equal, group[:1])
            fit = self._serial if self._is_serial else self._widened
            with suppress(*_NO_ARITHMETIC):
                return fit(arguments, [row[self._name] for row in group], thinness)
        return Trial(arguments)

    def _widened(self, arguments: Values, values: list[Any], thinness: float) -> Trial:
        """In a thin miniature a narrow range would mostly find one row, and the odd second would decide its cost."""
        if not (self._lower and self._upper):
            return Trial(arguments)
        low, high = arguments[self._lower.name], arguments[self._upper.name]
        width = self._width(low, high)
        times = int(min(thinness, float(_gap(min(values), max(values)) / width) * _WIDEST))
        if times < 2:
            return Trial(arguments)
        more = width * (times - 1)
        if _moved(high, more) <= max(values):
            return Trial(arguments | {self._upper.name: _moved(high, more)}, times)
        return Trial(arguments | {self._lower.name: _moved(low, -more)}, times)

    def _serial(self, arguments: Values, values: list[Any], thinness: float) -> Trial:
        """Ten serial numbers are ten rows, however long the collection. Numbers start at 1, and days run backwards."""
        miniature, schema = self._miniature, self._source.schema
        low, high = (None, max(values)) if is_day(values[0]) else (1, None)
        low = arguments[self._lower.name] if self._lower else low
        high = arguments[self._upper.name] if self._upper else high
        if low is None or high is None:
            return Trial(arguments)
        series = miniature.full.groups(schema, {*schema.parts, *self._equal} - {self._name}, {})
        series /= miniature.groups(schema, self._source.layout, self._equal).in_production
        room = self._width(low, high) / self._step * series
        return Trial(arguments, max(1, thinness * sum(low <= one <= high for one in values) / room))

    def _width(self, low: Any, high: Any) -> Any:
        excluded = sum(end.operator in ("gt", "lt") for end in (self._lower, self._upper) if end)
        return _gap(low, high) + step * (1 - excluded) if (step := self._step) else _gap(low, high)

    @cached_property
    def _is_serial(self) -> bool:
        """Whether each row has the next number or day. Epoch times are numbers too, but lie far apart."""
        is_moment = self._step == 1 and self._kind.is_time(self._name)
        return self._name == self._kind.identity and self._step is not None and not is_moment

    @cached_property
    def _step(self) -> Any:
        """From one value to the next, where nothing can lie between them."""
        typical = self._kind.typical(self._name)
        return timedelta(1) if is_day(typical) else 1 if type(typical) is int else None


def _ends(pattern: PatternSchema, field: str | None) -> tuple[Parameter | None, Parameter | None]:
    """The lower and upper bounds on a field, of those that the example gives."""
    given = [one for one in pattern.parameters if (pattern.example or {}).get(one.name) is not None]
    bounds = {one.operator[0]: one for one in given if one.field == field}
    return bounds.get("g"), bounds.get("l")


def _gap(low: Any, high: Any) -> Any:
    return moment_of(high) - moment_of(low) if isinstance(low, str) else high - low


def _moved(value: Any, by: Any) -> Any:
    return written_like(value, moment_of(value) + by) if isinstance(value, str) else value + by
