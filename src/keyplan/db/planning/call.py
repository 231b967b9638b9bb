"""One call on a Db: the requests that it sends and what they cost."""

import random
import re
from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from keyplan.db.cost import Cost
from keyplan.db.errors import TableMismatch
from keyplan.model.errors import InvalidValue
from keyplan.model.schema import EntitySchema
from keyplan.model.table import Table
from keyplan.wire import Item, Json
from keyplan.wire.faults import ServiceError

T = TypeVar("T")


class Request(Struct):
    operation: str
    body: Json


class Exchange(NamedTuple):
    """A request with its reply, or with its error."""

    operation: str
    request: Json
    response: Json | None
    error: ServiceError | None = None


Steps = Generator[Request | list[Request] | float, Any, T]
"""A plan yields a request, several to send side by side, or seconds to wait."""

MAX_ATTEMPTS = 20


def backoff(attempt: int) -> float:
    """Random, so that writers who collided do not collide again."""
    return random.uniform(0, min(0.5, 0.002 * 2**attempt))


class Call:
    __slots__ = ("cost", "exchanges", "table", "table_name")

    def __init__(self, table: Table, table_name: str, *, traced: bool = False) -> None:
        self.table = table
        self.table_name = table_name
        self.cost = Cost()
        self.exchanges: list[Exchange] | None = [] if traced else None

    def send(self, operation: str, body: Json) -> Steps[Json]:
        self.cost.requests += 1
        try:
            reply: Json = yield Request(operation, body)
        except ServiceError as error:
            if self.exchanges is not None:
                self.exchanges.append(Exchange(operation, body, None, error))
            raise
        self._record(operation, body, reply)
        return reply

    def send_metered(self, operation: str, body: Json) -> Steps[Json]:
        """A request on the model's own table, asking for its cost."""
        body["ReturnConsumedCapacity"] = "INDEXES"
        try:
            return (yield from self.send(operation, body))
        except ServiceError as error:
            raise self._explained(error) from None

    def send_side_by_side(self, operation: str, bodies: list[Json]) -> Steps[list[Json]]:
        if len(bodies) == 1:
            return [(yield from self.send_metered(operation, bodies[0]))]
        requests = [Request(operation, body | {"ReturnConsumedCapacity": "INDEXES"}) for body in bodies]
        self.cost.requests += len(requests)
        try:
            replies: list[Json] = yield requests
        except ServiceError as error:
            raise self._explained(error) from None
        for request, reply in zip(requests, replies, strict=True):
            self._record(operation, request.body, reply)
        return replies

    def _record(self, operation: str, body: Json, reply: Json) -> None:
        self.cost.record(operation, body, reply)
        if self.exchanges is not None:
            self.exchanges.append(Exchange(operation, body, reply))

    def _explained(self, error: ServiceError) -> Exception:
        if error.code == "ResourceNotFoundException":
            fix = "Check its name and region, or create it with `keyplan migrate --apply` or `db.create_table()`"
            return TableMismatch(f"There is no table {self.table_name!r}, or it is not active yet. {fix}.")
        if "does not have the specified index" in error.message:
            return ServiceError(error.code, f"{error.message}. If it is new, add it with `keyplan migrate --apply`.")
        if re.search("ConditionExpression.*(size has exceeded|too many operators)", error.message):
            cause = "A move, or a write that reads first, names each attribute that it depends on: about 100 fit"
            return ServiceError(error.code, f"{error.message}. {cause}.")
        return error

    def require_own(self, schema: EntitySchema) -> None:
        if schema.table is not self.table:
            raise InvalidValue(f"{schema.name} belongs to {schema.table}, and this Db is on {self.table}")

    def identity(self, item: Item) -> tuple[str, ...]:
        return identity(self.table, item)


def identity(table: Table, item: Item) -> tuple[str, ...]:
    """An item's key in a form that can be hashed."""
    return tuple([raw for name in table.key_attributes for raw in item[name].values()])
