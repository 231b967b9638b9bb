"""The seeded items that every interface reads and writes."""

import random
import string
from collections.abc import Iterator
from dataclasses import dataclass

from keyplan.wire import Item, Json

TABLE = "bench"
INDEX = "mirror"
GROUP_ROWS = 41
LONG_GROUP = "long"

SHAPES = {"small": 100, "large": 50_000, "nested": 1000, "wide": 1400, "prose": 10_000}
"""Roughly how many bytes an item has."""

_BODY_BYTES = {"small": 46, "large": 49_950, "nested": 400, "wide": 100, "prose": 100}
_LONG_GROUP_BYTES = 1_200_000
_TEXT = "".join(random.Random(0).choices(string.ascii_letters, k=51_000))
_LARGE_PRIME = 2_654_435_761


@dataclass(frozen=True)
class Dataset:
    """Partitions of 41 rows and, at the end, one long partition if there are items enough to fill a 1 MB page."""

    shape: str
    count: int

    def __str__(self) -> str:
        return f"{self.count:,} {self.shape} items"

    @property
    def item_bytes(self) -> int:
        return SHAPES[self.shape]

    @property
    def long_group(self) -> range:
        rows = _LONG_GROUP_BYTES // self.item_bytes
        return range(self.count - rows if 2 * rows <= self.count else self.count, self.count)

    def pick(self, turn: int) -> int:
        """A row of a whole group. Successive turns land far apart, so that no cache holds the next one."""
        return turn * _LARGE_PRIME % (self.long_group.start // GROUP_ROWS * GROUP_ROWS)

    def rows_beside(self, row: int) -> range:
        first = row - row % GROUP_ROWS
        return range(first, first + GROUP_ROWS)

    def group(self, row: int) -> str:
        return LONG_GROUP if row in self.long_group else str(row // GROUP_ROWS)

    def attributes(self, row: int, version: int = 0) -> Json:
        """Writes change only `ver`, so that any later read can still be checked."""
        body = _TEXT[row % 1000 : row % 1000 + _BODY_BYTES[self.shape]]
        return {"qty": row % 100, "ver": version, "ok": row % 2 == 0, "body": body}

    def fields(self, row: int, version: int = 0) -> Json:
        """The attributes, and the two values that the keys are built from."""
        return {"grp": self.group(row), "seq": row, **self.attributes(row, version)}

    def key(self, row: int) -> Item:
        return {"pk": {"S": f"G#{self.group(row)}"}, "sk": {"S": f"R#{row:07}"}}

    def item(self, row: int, version: int = 0) -> Item:
        key = self.key(row)
        item = {**key, "gpk": {"S": f"M#{self.group(row)}"}, "gsk": key["sk"]}
        for name, value in self.attributes(row, version).items():
            item[name] = {"N": str(value)} if type(value) is int else {"S" if type(value) is str else "BOOL": value}
        return item | (_MORE_ATTRIBUTES[self.shape](row) if self.shape in _MORE_ATTRIBUTES else {})

    def batches(self) -> Iterator[Json]:
        for first in range(0, self.count, 25):
            rows = range(first, min(first + 25, self.count))
            yield {"RequestItems": {TABLE: [{"PutRequest": {"Item": self.item(row)}} for row in rows]}}


def row_of(sort_key: str) -> int:
    return int(sort_key.removeprefix("R#"))


def _nested_attributes(row: int) -> Item:
    def line(number: int) -> Json:
        parts = {
            "sku": {"S": f"品番-{row + number}"},
            "price": {"N": f"{row % 977}.{number}5"},
            "note": {"S": 'Crème "brûlée"\n'} if number % 2 else {"NULL": True},
            "sizes": {"L": [{"N": str(size)} for size in range(number % 4)]},
        }
        return {"M": parts}

    return {"parts": {"L": [line(number) for number in range(10)]}, "tags": {"SS": [f"tag-{row % 7}"]}}


def _wide_attributes(row: int) -> Item:
    values = [
        {"N": f"-{row % 89 + 1}.125"},
        {"S": f"cell {row}"},
        {"NULL": True},
        {"NS": [str(row * 10)]},
        {"N": "1000"},
    ]
    return {f"r{number}": values[number % len(values)] for number in range(200)}


def _prose_attributes(row: int) -> Item:
    line = f'{row:06}: "Größe" and weight (重さ) are given for each size that is in stock, and for no other.\n'
    return {"text": {"S": line * (9850 // len(line.encode()))}}


_MORE_ATTRIBUTES = {"nested": _nested_attributes, "wide": _wide_attributes, "prose": _prose_attributes}


def table_definition(name: str = TABLE) -> Json:
    def schema(partition: str, sort: str) -> list[Json]:
        return [{"AttributeName": partition, "KeyType": "HASH"}, {"AttributeName": sort, "KeyType": "RANGE"}]

    index = {"IndexName": INDEX, "KeySchema": schema("gpk", "gsk"), "Projection": {"ProjectionType": "ALL"}}
    return {
        "TableName": name,
        "BillingMode": "PAY_PER_REQUEST",
        "KeySchema": schema("pk", "sk"),
        "AttributeDefinitions": [{"AttributeName": key, "AttributeType": "S"} for key in ("pk", "sk", "gpk", "gsk")],
        "GlobalSecondaryIndexes": [index],
    }
