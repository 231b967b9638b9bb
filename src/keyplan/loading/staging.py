"""Weighing each item against the table and the rows before it, and keeping its write until all have passed."""

import sqlite3
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from tempfile import TemporaryFile

import msgspec

from keyplan.db.blocking import Db
from keyplan.db.planning.call import identity
from keyplan.db.planning.commits import require_room
from keyplan.db.planning.derived import derived_operations
from keyplan.db.planning.operations import Operation
from keyplan.formats.checking import Checker, check_attributes
from keyplan.formats.rows.binding import Bound
from keyplan.formats.rows.columns import refusing_the_row
from keyplan.model.errors import InvalidValue
from keyplan.wire import Item, Json

Write = list[Json]
"""An item's Put, and then what its derived rows need: a TransactWriteItems's actions, less the table's name."""

_encode = msgspec.json.Encoder().encode


class Staging:
    """It works on disk, so its memory does not grow with the file."""

    def __init__(self, db: Db, *, replace: bool) -> None:
        db.require_table()
        self._db = db
        self._table = db.table
        self._replace = replace
        first = db.request("Scan", {"TableName": db.name, "Limit": 1, "ConsistentRead": True})
        self._is_empty = not first["Items"] and "LastEvaluatedKey" not in first
        self._writes = TemporaryFile()  # noqa: SIM115 - `close` does it
        self._claims = sqlite3.connect("")  # a temporary file
        self._claims.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE claims (key BLOB PRIMARY KEY, place BLOB) WITHOUT ROWID; BEGIN"
        )
        self.count = 0

    def close(self) -> None:
        self._writes.close()
        self._claims.close()

    def stored(self, items: Sequence[Item]) -> Iterator[Item | None]:
        """What the table now holds under each item's key."""
        if self._is_empty or not items:
            return iter([None] * len(items))
        keys = [self._table.primary_key(item) for item in items]
        return iter(self._db.get_items(keys, consistent=True))

    def add(self, place: str, bound: Bound, old: Item | None) -> None:
        """Raises, and keeps nothing, if the item cannot be written."""
        item, schema, _ = bound
        claims = {self._unclaimed(bound, item, ""): place}
        if old is not None and not self._replace:
            raise InvalidValue(f"{self._name(bound)} is already in the table (--replace replaces it)")
        if schema and schema.version:
            item = _with_version(item, old, schema.version.stored_as)
        write = [{"Put": {"Item": item}}]
        if schema and schema.derivations:
            entity, old_entity = schema.decode(item), old and schema.salvage(old, item)
            with refusing_the_row(schema):
                wanted, held = derived_operations(schema, None, entity), derived_operations(schema, old_entity, None)
            claims |= {self._unclaimed(bound, one.item, "derives a row that "): place for one in wanted}
            for one in self._changes(bound, held, wanted):
                write.append({one.kind: one.body})
                claims.setdefault(
                    self._key(one.item), f"one that {place} gives up; load the two rows one after the other"
                )
            require_room(len(write))
        labelled = [(key, label.encode(errors="surrogateescape")) for key, label in claims.items()]
        self._claims.executemany("INSERT OR IGNORE INTO claims VALUES (?, ?)", labelled)
        if item != old or len(write) > 1:
            self._writes.write(_encode(write) + b"\n")
            self.count += 1

    def writes(self) -> Iterator[Write]:
        self._writes.seek(0)
        return map(msgspec.json.decode, self._writes)

    def _key(self, item: Item) -> bytes:
        return _encode(identity(self._table, item))

    def _name(self, bound: Bound) -> str:
        return bound.schema.describe(vars(bound.entity)) if bound.schema else self._table.describe_key(bound.item)

    def _unclaimed(self, bound: Bound, item: Item, relation: str) -> bytes:
        key = self._key(item)
        if found := self._claims.execute("SELECT place FROM claims WHERE key = ?", (key,)).fetchone():
            other = found[0].decode(errors="surrogateescape")
            raise InvalidValue(f"{self._name(bound)} {relation}has the same key as {other}")
        return key

    def _changes(self, bound: Bound, held: list[Operation], wanted: list[Operation]) -> Iterator[Operation]:
        """What leaves the wanted rows stored. `held` deletes the old item's, each on condition that it is its own."""
        deletions, puts = ({self._key(one.item): one for one in some} for some in (held, wanted))
        operations = deletions | puts
        rows = self.stored([one.item for one in operations.values()])
        for (key, operation), row in zip(operations.items(), rows, strict=True):
            if row is None:
                if key in puts:
                    yield operation
            elif key in deletions and self._checker.would_delete(row, deletions[key].body):
                guard = {name: value for name, value in deletions[key].body.items() if name != "Key"}
                if key not in puts:
                    yield operation
                elif check_attributes(row) != operation.item:
                    yield Operation("Put", {"Item": operation.item, **guard})
            elif key in puts:
                raise InvalidValue(f"{self._name(bound)} derives a row that is taken: {self._table.describe_key(row)}")

    @cached_property
    def _checker(self) -> Checker:
        return Checker(self._table.definition())


def _with_version(item: Item, old: Item | None, attribute: str) -> Item:
    """A new item keeps its version. A changed one passes the stored version, so that copies read before are stale."""
    given, stored = (int(Decimal(one.get(attribute, {}).get("N", "0"))) for one in (item, old or {}))
    is_same = old is not None and item | {attribute: {}} == old | {attribute: {}}
    return item | {attribute: {"N": str(max(given, stored + (not is_same)))}}
