"""Writing any number of items, 25 to a request, and never dropping one that DynamoDB hands back."""

from collections.abc import Iterable
from typing import Any

from keyplan.db.errors import Unprocessed
from keyplan.db.planning.call import MAX_ATTEMPTS, Call, Steps, backoff
from keyplan.db.planning.commits import commit, require_room
from keyplan.db.planning.derived import derived_operations
from keyplan.db.planning.operations import Kind
from keyplan.db.planning.writes import WholeWrite
from keyplan.wire import Item, Json
from keyplan.wire.limits import MAX_BATCH_WRITES

Pending = dict[tuple[str, ...], tuple[Any, Json]]
"""By key: what the caller gave, and its request."""


def put_many(call: Call, items: Iterable[Any]) -> Steps[None]:
    return _write_many(call, "Put", items)


def delete_many(call: Call, keys: Iterable[Any]) -> Steps[None]:
    return _write_many(call, "Delete", keys)


def _write_many(call: Call, kind: Kind, subjects: Iterable[Any]) -> Steps[None]:
    """Everything is checked before anything is sent. Of two with one key, the later counts."""
    batched: Pending = {}
    alone: dict[tuple[str, ...], WholeWrite] = {}
    for subject in subjects:
        write = WholeWrite(kind, subject, "allowed")
        call.require_own(write.schema)
        plan, place = write.plan_unread(), call.identity(write.key)
        if plan and write.precondition.is_empty:
            alone.pop(place, None)
            batched[place] = (subject, {f"{kind}Request": plan[0].body})
        else:
            # A batch can hold neither a version's condition nor an item together with its derived rows.
            require_room(1 + len(derived_operations(write.schema, None, write.entity)))
            batched.pop(place, None)
            alone[place] = write
    try:
        yield from _send(call, batched)
    except Unprocessed as error:
        raise Unprocessed(str(error), error.remaining + [write.subject for write in alone.values()]) from None
    for write in alone.values():
        yield from commit(call, write)


def put_items(call: Call, items: Iterable[Item]) -> Steps[None]:
    return _send(call, {call.identity(item): (item, {"PutRequest": {"Item": item}}) for item in items})


def add_samples(call: Call) -> Steps[None]:
    rows = call.table.sample_rows()
    yield from put_items(call, (row for row in rows if isinstance(row, dict)))
    yield from put_many(call, (row for row in rows if not isinstance(row, dict)))


def _send(call: Call, pending: Pending) -> Steps[None]:
    waiting = [request for _, request in reversed(pending.values())]
    stalls = 0
    while waiting:
        chunk = waiting[-MAX_BATCH_WRITES:][::-1]
        del waiting[-MAX_BATCH_WRITES:]
        reply = yield from call.send_metered("BatchWriteItem", {"RequestItems": {call.table_name: chunk}})
        left = [request for requests in reply.get("UnprocessedItems", {}).values() for request in requests]
        waiting += reversed(left)
        stalls = stalls + 1 if len(left) == len(chunk) else 0
        if stalls == MAX_ATTEMPTS:
            remaining = [pending[call.identity(_item_of(request))][0] for request in reversed(waiting)]
            message = f"DynamoDB is throttling: after {MAX_ATTEMPTS} attempts, {len(remaining)} items are not written"
            raise Unprocessed(message, remaining)
        if left:
            yield backoff(stalls + 4)


def _item_of(request: Json) -> Any:
    return request["PutRequest"]["Item"] if "PutRequest" in request else request["DeleteRequest"]["Key"]
