"""Sending writes: read what they depend on, send them as one request, and start again if that has gone stale."""

from collections.abc import Sequence

from keyplan.db.errors import Contention, ItemError, TooLarge, TransactionFailed
from keyplan.db.planning.call import MAX_ATTEMPTS, Call, Steps, backoff
from keyplan.db.planning.gets import fetch_many
from keyplan.db.planning.operations import Operation
from keyplan.db.planning.writes import Write
from keyplan.errors import KeyplanError
from keyplan.model.errors import InvalidValue
from keyplan.wire import Item, Json
from keyplan.wire.faults import ServiceError
from keyplan.wire.limits import MAX_TRANSACTION_BYTES, MAX_TRANSACTION_ITEMS
from keyplan.wire.size import item_size

_RETURN_VALUES = {"Update": "ALL_NEW", "Delete": "ALL_OLD"}
_REASON_OF = {
    "ConditionalCheckFailedException": "ConditionalCheckFailed",
    "TransactionConflictException": "TransactionConflict",
}


def commit(call: Call, write: Write) -> Steps[Json | None]:
    """The reply, or None if the write took a transaction."""
    try:
        return (yield from _attempts(call, [write], None))
    except TransactionFailed as failure:
        raise failure.reasons[0] or failure from None


def commit_together(call: Call, writes: Sequence[Write], token: str | None) -> Steps[Json | None]:
    return _attempts(call, writes, {} if token is None else {"ClientRequestToken": token})


def _attempts(call: Call, writes: Sequence[Write], transaction: Json | None) -> Steps[Json | None]:
    for write in writes:
        call.require_own(write.schema)
    plans = [write.plan_unread() for write in writes]
    for attempt in range(MAX_ATTEMPTS):
        if attempt:
            yield backoff(attempt)
        ready = yield from _completed(call, writes, plans)
        operations = [operation for plan in ready for operation in plan]
        try:
            if transaction is None and len(operations) == 1:
                return (yield from _send_alone(call, operations[0]))
            yield from _send_together(call, operations, transaction or {})
            return None
        except ServiceError as error:
            outcomes = iter(_outcomes(call, error, operations))
        by_write = [[next(outcomes) for _ in plan] for plan in ready]
        failures = [_failure(one) for one in by_write]
        if any(failures):
            raise TransactionFailed(failures)
        plans = [None if "stale" in one else plan for one, plan in zip(by_write, ready, strict=True)]
    named = ", ".join(call.table.describe_key(write.key) for write in writes[:3])
    raise Contention(f"Other writers got there first {MAX_ATTEMPTS} times, so nothing was written to {named}")


def _completed(
    call: Call, writes: Sequence[Write], plans: list[list[Operation] | None]
) -> Steps[list[list[Operation]]]:
    """Makes the missing plans, from consistent reads."""
    waiting = [place for place, plan in enumerate(plans) if plan is None]
    ready = [plan or [] for plan in plans]
    if not waiting:
        return ready
    require_room(len(writes))
    stored = yield from fetch_many(call, [writes[place].key for place in waiting], consistent=True)
    failures: list[KeyplanError | None] = [None] * len(writes)
    for place, item in zip(waiting, stored, strict=True):
        try:
            ready[place] = writes[place].plan(item)
        except ItemError as error:
            failures[place] = error
    if any(failures):
        raise TransactionFailed(failures)
    return ready


def _body(call: Call, operation: Operation) -> Json:
    body = {"TableName": call.table_name, **operation.body}
    if "ConditionExpression" in body:
        body["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD"
    return body


def _send_alone(call: Call, operation: Operation) -> Steps[Json]:
    body = _body(call, operation)
    if operation.kind in _RETURN_VALUES:
        body["ReturnValues"] = _RETURN_VALUES[operation.kind]
    return call.send_metered(f"{operation.kind}Item", body)


def _send_together(call: Call, operations: list[Operation], members: Json) -> Steps[Json]:
    require_room(len(operations))
    seen = set()
    for operation in operations:
        place = call.identity(operation.item)
        if place in seen:
            raise InvalidValue(
                f"A transaction can touch an item once, not twice: {call.table.describe_key(operation.item)}"
            )
        seen.add(place)
    size = sum(item_size(operation.item) for operation in operations)
    if size > MAX_TRANSACTION_BYTES:
        raise TooLarge(f"This writes {size:,} bytes, and one transaction holds {MAX_TRANSACTION_BYTES:,}")
    # In a transaction DynamoDB wants an update to change something.
    kinds = [
        "ConditionCheck" if one.kind == "Update" and "UpdateExpression" not in one.body else one.kind
        for one in operations
    ]
    items = [{kind: _body(call, operation)} for kind, operation in zip(kinds, operations, strict=True)]
    return call.send_metered("TransactWriteItems", {"TransactItems": items, **members})


def require_room(count: int) -> None:
    if count > MAX_TRANSACTION_ITEMS:
        limit = f"one transaction holds {MAX_TRANSACTION_ITEMS}"
        raise TooLarge(f"This touches {count} items, counting any derived rows, and {limit}")


def _outcomes(call: Call, error: ServiceError, operations: list[Operation]) -> list[KeyplanError | str | None]:
    """For each operation: its error, "stale" to plan it again, or None. An error of another kind is raised."""
    is_transaction = error.code == "TransactionCanceledException"
    if error.code == "ValidationException" and any(operation.assumes_shape for operation in operations):
        return ["stale" if operation.assumes_shape else None for operation in operations]
    if is_transaction:
        reasons = error.details.get("CancellationReasons", ())
    else:
        reasons = [{"Code": _REASON_OF[error.code], **error.details}] if error.code in _REASON_OF else []
    if len(reasons) != len(operations):
        raise error
    outcomes: list[KeyplanError | str | None] = []
    for operation, reason in zip(operations, reasons, strict=True):
        stored: Item | None = reason.get("Item")
        call.cost.estimate_refusal(stored, operation.item, in_transaction=is_transaction)
        code = reason.get("Code", "None")
        if code == "ConditionalCheckFailed":
            outcomes.append((operation.explain(stored) if operation.explain else None) or "stale")
        elif code == "ValidationError" and operation.assumes_shape:
            outcomes.append("stale")
        elif code in ("None", "TransactionConflict"):
            outcomes.append(None)
        else:
            outcomes.append(ServiceError(code, f"{reason.get('Message')} ({call.table.describe_key(operation.item)})"))
    return outcomes


def _failure(outcomes: list[KeyplanError | str | None]) -> KeyplanError | None:
    """A stale plan's other failures may only be symptoms, so they do not count."""
    if "stale" in outcomes:
        return None
    return next((outcome for outcome in outcomes if isinstance(outcome, KeyplanError)), None)
