"""What an index holds of an item."""

from keyplan.model.indexes import Index
from keyplan.model.table import Table
from keyplan.wire import Item


def entry_in(table: Table, index: Index | None, item: Item) -> Item | None:
    """The item's row in an index, or None if it lacks a key of that index. In the table, the item itself."""
    if index is None:
        return item
    if not all(table.key_type(name) in item.get(name, ()) for name in index.key_attributes):
        return None
    if index.projection == "ALL":
        return item
    return {name: value for name, value in item.items() if table.projects(index, name)}
