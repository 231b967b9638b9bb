"""How a live table differs from its model, and what was done about it."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field

from keyplan.design.wording import as_json
from keyplan.wire import Json

Fault = Literal[
    "missing_keys",
    "stale_keys",
    "unrecognised",
    "invalid",
    "unparsable",
    "only_copy",
    "foreign_keys",
    "missing_derived",
    "stale_derived",
    "orphaned_derived",
    "expired",
    "refused",
]

FAULTS: dict[Fault, str] = {
    "missing_keys": "items whose index keys are missing",
    "stale_keys": "items whose index keys are stale",
    "unrecognised": "rows matching no entity (left alone)",
    "invalid": "items failing validation (skipped)",
    "unparsable": "items with a value that lives only in a key that cannot be read (skipped)",
    "only_copy": "items with a stale key that may hold the only copy of a value (skipped)",
    "foreign_keys": "items in an index where the entity has no entry (left alone)",
    "missing_derived": "sources with a derived row missing",
    "stale_derived": "sources with a stale derived row",
    "orphaned_derived": "derived rows that no valid source derives (left alone)",
    "expired": "items past the time to live, which turning it on would delete",
    "refused": "writes that DynamoDB refused",
}
"""Each is made singular by taking the s off its first plural."""
_EXAMPLES = 5


class Tally(Struct):
    count: int = 0
    examples: list[str] = []
    """The first few, each with its key and cause."""


class Units(Struct):
    read_units: float = 0
    write_units: float = 0
    dollars: float = 0
    """On demand."""


class Migration(Struct, kw_only=True):
    """Every count is of the table as it was found."""

    table: str
    applied: bool
    """False for a survey, and where a conflict stopped `apply`."""
    table_is_missing: bool = False
    indexes_to_add: list[str] = []
    """With any that DynamoDB is still building."""
    ttl_to_enable: str | None = None
    ttl_withheld: bool = False
    conflicts: list[str] = []
    """Differences that no migration can settle."""
    notes: list[str] = []
    scanned: int = 0
    faults: dict[Fault, Tally] = field(default_factory=lambda: {fault: Tally() for fault in FAULTS})
    fixed: int = 0
    """Items whose index keys this run wrote."""
    derived_fixed: int = 0
    estimate: Units = field(default_factory=Units)
    """For applying it: another scan, the writes, and DynamoDB's own filling of the new indexes."""
    spent: Units = field(default_factory=Units)
    """By this run, as DynamoDB reported it."""

    def note(self, fault: Fault, example: Callable[[], str]) -> None:
        tally = self.faults[fault]
        tally.count += 1
        if len(tally.examples) < _EXAMPLES:
            tally.examples.append(example())

    def count(self, *faults: Fault) -> int:
        return sum(self.faults[fault].count for fault in faults)

    @property
    def has_work(self) -> bool:
        """Whether there is, or was, anything for `apply` to do."""
        changes = (self.table_is_missing, self.indexes_to_add, self.ttl_to_enable)
        return any(changes) or bool(self.count("missing_keys", "stale_keys", "only_copy"))

    def as_json(self) -> Json:
        content: Json = as_json(self)
        return content
