"""What must be true of a stored item for a write to go ahead, and what to say when it is not."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Literal

from keyplan.db.errors import AlreadyExists, ConditionFailed, ItemError, NotFound, VersionConflict
from keyplan.db.planning.expressions import Expressions, conjoin
from keyplan.model.conditions import Comparison, Condition, require_condition
from keyplan.model.errors import InvalidItem, brief
from keyplan.model.paths import Path
from keyplan.model.readers import Reader
from keyplan.model.scalars import plain
from keyplan.model.schema import EntitySchema
from keyplan.wire import Item

Absence = Literal["required", "allowed", "refused"]


class Precondition:
    """It is either sent with the write, or judged here on an item that the write then requires to be unchanged."""

    def __init__(
        self,
        schema: EntitySchema,
        key: Any,
        absence: Absence,
        when: Condition[Any] | None = None,
        *,
        locks: bool = False,
    ) -> None:
        self._schema = schema
        self._key = key
        self._absence = absence
        self._when = when
        self._version: Comparison | None = None
        if locks and schema.version and schema.version.name in vars(key):
            version = vars(key)[schema.version.name]
            schema.version.check(version)
            self._version = Comparison(Path(schema.version, schema.version.codec), "eq", (version,))
            if version and absence == "allowed":
                self._absence = "refused"
        self._unsettled: bool | Condition[Any] = True
        if when is not None:
            schema.require_own(require_condition(when).paths())
            parts = self._parts()
            self._unsettled = when.settle(parts)
            # As in DynamoDB, a missing item is one whose attributes are all missing.
            if absence == "allowed" and when.settle(dict.fromkeys(schema.fields) | parts, has_item=False) is not True:
                self._absence = "refused"

    def _parts(self) -> dict[str, Any]:
        """The key's parts as they are stored. A normalised part may have been typed another way."""
        return {
            name: getattr(self._key, name) for name, part in self._schema.parts.items() if not part.options.normalise
        }

    @property
    def is_empty(self) -> bool:
        return self._absence == "allowed" and self._when is None and self._version is None

    @property
    def needs_stored(self) -> bool:
        if isinstance(self._unsettled, bool):
            return not self._unsettled
        return not all(path.field.is_stored for path in self._unsettled.paths())

    @property
    def names(self) -> frozenset[str]:
        """The fields that the verdict depends on."""
        return frozenset(name for one in (self._when, self._version) if one is not None for name in one.names)

    @property
    def assured(self) -> dict[str, Any]:
        """Values that the item has if the write goes ahead."""
        known = self._parts()
        for one in self._when.conjuncts() if self._when is not None else ():
            if isinstance(one, Comparison) and one.operator == "eq" and not (one.path.steps or one.path.is_size):
                known[one.path.field.name] = one.operands[0]
        return known

    def expression(self, expressions: Expressions, present: Iterable[str] = ()) -> str:
        pk = self._schema.table.pk
        if self._absence == "required":
            return expressions.holds(pk, None)
        conditions = (one for one in (self._version, self._unsettled) if isinstance(one, Condition))
        terms = [*map(expressions.condition, conditions), *map(expressions.exists, present)]
        if self._absence == "refused":
            return conjoin([expressions.exists(pk), *terms])
        return f"{expressions.holds(pk, None)} OR {conjoin(terms)}" if terms else ""

    def judge(self, stored: Item | None) -> None:
        """Raises unless the write may go ahead on this item."""
        if stored is None:
            passes = self._absence != "refused"
        elif self._absence == "required":
            passes = False
        else:
            conditions = [one for one in (self._version, self._when) if one is not None]
            # Only what the conditions name is read, so that a write can repair the rest.
            reader = Reader(self._schema, self._schema.key_class, None, self.names)
            passes = reader.read(stored, self._schema.parse_key(stored) or {}, conditions) is not None
        if not passes:
            raise self.failure(stored)

    def failure(self, stored: Item | None) -> ItemError:
        schema, name = self._schema, self._schema.describe(vars(self._key))
        if stored is None:
            return NotFound(f"{name} does not exist", self._key)
        entity = None
        with suppress(InvalidItem):
            entity = schema.decode(stored)
        if self._absence == "required":
            holder = schema.describe(vars(entity)) if entity is not None else name
            problem = "already exists" if holder == name else f"has the same key as {holder}, which already exists"
            return AlreadyExists(f"{name} {problem}", self._key, entity)
        values = vars(entity) if entity is not None else {}
        if self._version is not None and (self._when is None or self._version.settle(values) is False):
            found, expected = values.get(self._version.path.field.name), self._version.operands[0]
            return VersionConflict(f"{name} is at version {found}, not {expected}; read it again", self._key, entity)
        found = "".join(f"; its {one} is {brief(plain(values[one]))}" for one in sorted(self.names & values.keys()))
        return ConditionFailed(f"{name} does not meet {self._when!r}{found}", self._key, entity)


def attributes_holding(schema: EntitySchema, names: Iterable[str]) -> list[str]:
    """The attributes in which these fields' values are kept. The primary key cannot change, and is left out."""
    attributes = []
    for field in (schema.fields[name] for name in sorted(names)):
        if field.is_stored:
            attributes.append(field.stored_as)
        elif not field.is_part:
            attributes += [one.attribute for entry in schema.entries for one in entry.owned if field.name in one.names]
    return attributes


def unchanged(expressions: Expressions, schema: EntitySchema, stored: Item | None, attributes: Iterable[str]) -> str:
    """That the item is still there, or still absent, and that these attributes are as they were read."""
    if stored is None:
        return expressions.holds(schema.table.pk, None)
    watched = (name for name in dict.fromkeys(attributes) if name not in schema.table.key_attributes)
    return conjoin([expressions.exists(schema.table.pk), *(expressions.holds(one, stored.get(one)) for one in watched)])
