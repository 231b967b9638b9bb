"""Asking again for a read that was sent, without its filter or projection, to see the rows that it paid for."""

import re

from keyplan.wire import Json

FILTERS = {"FilterExpression", "QueryFilter", "ScanFilter", "ConditionalOperator"}
PROJECTIONS = {"ProjectionExpression", "AttributesToGet", "Select"}
PAGING = {"Limit", "ExclusiveStartKey"}


def without(request: Json, members: set[str]) -> Json:
    """DynamoDB refuses a placeholder that no expression uses, so those go too."""
    request = {name: value for name, value in request.items() if name not in members and value is not None}
    expressions = " ".join(text for name, text in request.items() if name.endswith("Expression"))
    used = set(re.findall(r"[#:]\w+", expressions))
    for group in ("ExpressionAttributeNames", "ExpressionAttributeValues"):
        if still_used := {name: value for name, value in request.pop(group, {}).items() if name in used}:
            request[group] = still_used
    return request
