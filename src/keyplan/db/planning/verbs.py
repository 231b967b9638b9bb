"""What each of a Db's writes commits, and what it returns."""

from collections.abc import Sequence
from typing import Any

from keyplan.db.cost import Cost
from keyplan.db.planning.call import Call, Steps
from keyplan.db.planning.commits import commit, commit_together
from keyplan.db.planning.moves import plan_move
from keyplan.db.planning.updates import Update, plan_update
from keyplan.db.planning.writes import WholeWrite, Write
from keyplan.model.errors import InvalidItem, InvalidValue, brief


def create(call: Call, item: Any) -> Steps[Any]:
    return _stored(call, WholeWrite("Put", item, "required"))


def put(call: Call, item: Any, when: Any) -> Steps[Any]:
    return _stored(call, WholeWrite("Put", item, "allowed", when))


def _stored(call: Call, write: WholeWrite) -> Steps[Any]:
    yield from commit(call, write)
    return write.entity


def delete(call: Call, key: Any, when: Any) -> Steps[bool]:
    reply = yield from commit(call, WholeWrite("Delete", key, "allowed", when))
    # Only an item that is there has derived rows to make a transaction of.
    return reply is None or "Attributes" in reply


def update(call: Call, key: Any, changes: Sequence[Any], when: Any) -> Steps[Any]:
    return _changed(call, plan_update(key, changes, when))


def move(call: Call, old: Any, new: Any, changes: Sequence[Any], when: Any) -> Steps[Any]:
    return _changed(call, plan_move(old, new, changes, when))


def _changed(call: Call, write: Update) -> Steps[Any]:
    reply = yield from commit(call, write)
    try:
        return write.entity if reply is None else write.schema.decode(reply["Attributes"])
    except InvalidItem as error:
        raise InvalidItem(f"The update was written, but cannot be returned. {error}") from None


def transact(call: Call, writes: Sequence[Write], token: str | None) -> Steps[Cost]:
    for write in writes:
        if not isinstance(write, Write):
            raise InvalidValue(f"Expected a write, such as create(item) or update(key, ...), not {brief(write)}")
    if token is not None and not (isinstance(token, str) and 1 <= len(token) <= 36):
        raise InvalidValue(f"A transaction's token is text of 1 to 36 characters, not {brief(token)}")
    if writes:
        yield from commit_together(call, writes, token)
    return call.cost
