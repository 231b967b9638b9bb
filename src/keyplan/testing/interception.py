"""Turns every botocore and aiobotocore DynamoDB call in this process over to a local engine.

The client classes are patched, so clients made earlier are caught too. Three of their steps are replaced: finding the
endpoint (which refreshes credentials to learn the account), serialising a plainly valid request, and sending it.
Event hooks, validation errors, paginators, waiters and exceptions remain botocore's own.
"""

import functools
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from botocore.client import BaseClient
from botocore.config import Config
from botocore.session import Session

from keyplan.engine import Engine
from keyplan.testing.blocks import block, current, local_from
from keyplan.testing.exchange import Exchange
from keyplan.testing.local import LocalDynamoDB
from keyplan.wire import Json
from keyplan.wire.botocore_shapes import plain_request_body

DEFAULT_REGION = "us-east-1"
DUMMY_CREDENTIALS = {"aws_access_key_id": "keyplan", "aws_secret_access_key": "keyplan"}

_SERVICES = {"dynamodb", "dynamodbstreams"}
# create_client's positional arguments after the region.
_LATER_ARGUMENTS = (
    "api_version",
    "use_ssl",
    "verify",
    "endpoint_url",
    *DUMMY_CREDENTIALS,
    "aws_session_token",
    "config",
    "aws_account_id",
)

Method = Callable[..., Any]

_installed: set[Method] = set()
_patching = threading.Lock()


def intercept(local: LocalDynamoDB, *, is_seed: bool = False) -> AbstractContextManager[LocalDynamoDB]:
    """`local` answers, in every thread, until the block ends or an inner one takes over."""
    with _patching:
        _patch_classes()
    return block(local, answers=True, is_seed=is_seed)


def intercept_from(snapshot: Engine | None) -> AbstractContextManager[LocalDynamoDB]:
    """The engine stays open afterwards, for inspection."""
    return intercept(local_from(snapshot))


def _patch_classes() -> None:
    """For good, as they do nothing while no block is open. Undoing them could undo another library's later patch.

    Another library's undoing can remove ours, though, so each block looks again.
    """
    for owner, name, wrap in _patches():
        original = getattr(owner, name)
        if original not in _installed:
            setattr(owner, name, wrapper := wrap(original))
            _installed.add(wrapper)


@functools.cache
def _patches() -> list[tuple[type, str, Callable[[Method], Method]]]:
    patches: list[tuple[type, str, Callable[[Method], Method]]] = [
        (Session, "create_client", _without_lookups),
        (BaseClient, "_resolve_endpoint_ruleset", functools.partial(_divert, _endpoint)),
        (BaseClient, "_convert_to_request_dict", functools.partial(_divert, _serialise)),
        (BaseClient, "_make_request", functools.partial(_divert, _request)),
    ]
    try:
        from aiobotocore.client import AioBaseClient
        from aiobotocore.session import AioSession
    except ImportError:
        return patches
    return [
        *patches,
        (AioSession, "create_client", _without_lookups),
        (AioBaseClient, "_resolve_endpoint_ruleset", functools.partial(_divert, _awaitable(_endpoint))),
        (AioBaseClient, "_convert_to_request_dict", functools.partial(_divert, _awaitable(_serialise))),
        (AioBaseClient, "_make_request", functools.partial(_divert, _async_request)),
    ]


def _divert(replacement: Method, original: Method) -> Method:
    """A replacement that returns None leaves the step to the original."""

    @functools.wraps(original)
    def diverted(client: Any, *args: Any, **kwargs: Any) -> Any:
        local = current()
        if local and client.meta.service_model.service_name in _SERVICES:
            return replacement(local, client, *args, **kwargs) or original(client, *args, **kwargs)
        return original(client, *args, **kwargs)

    return diverted


def _endpoint(_local: LocalDynamoDB, client: Any, *_args: Any, **_kwargs: Any) -> tuple[str, None, None]:
    return client.meta.endpoint_url, None, None


def _serialise(
    _local: LocalDynamoDB, _client: Any, api_params: Json, operation_model: Any, endpoint_url: str, **options: Any
) -> Json | None:
    body = operation_model.input_shape and plain_request_body(operation_model, api_params)
    if not body:
        return None
    target = f"{operation_model.metadata['targetPrefix']}.{operation_model.name}"
    headers = {"X-Amz-Target": target, "Content-Type": "application/x-amz-json-1.0"}
    request = {"method": "POST", "url": f"{endpoint_url}/", "url_path": "/", "query_string": "", "headers": headers}
    return request | {"body": body, "context": options.get("context", {})}


def _awaitable(replacement: Method) -> Method:
    async def ready(result: Any) -> Any:
        return result

    return lambda *args, **kwargs: (result := replacement(*args, **kwargs)) and ready(result)


def _request(local: LocalDynamoDB, client: Any, operation: Any, request: Any, _context: Any) -> Any:
    exchange = Exchange(local.engine, operation, request)
    exchange.before_parse(client.meta.events)
    return exchange.result()


async def _async_request(local: LocalDynamoDB, client: Any, operation: Any, request: Any, _context: Any) -> Any:
    import asyncio

    await asyncio.sleep(0)  # other tasks get their turn, as they would during a real request
    exchange = Exchange(local.engine, operation, request)
    await exchange.before_parse(client.meta.events)
    return exchange.result()


def _without_lookups(original: Method) -> Method:
    """To make a client, a session looks up credentials unless given some and, in `auto` mode, where it is running."""

    @functools.wraps(original)
    def create_client(
        session: Any, service_name: str, region_name: str | None = None, *args: Any, **kwargs: Any
    ) -> Any:
        if current() and service_name in _SERVICES:
            kwargs.update(zip(_LATER_ARGUMENTS, args, strict=False))
            args = ()
            is_explicit = getattr(session._credentials, "method", None) == "explicit"
            if not is_explicit and not any(map(kwargs.get, DUMMY_CREDENTIALS)):
                kwargs.update(DUMMY_CREDENTIALS)
            configs = [one for one in (session.get_default_client_config(), kwargs.get("config")) if one]
            config = functools.reduce(lambda one, other: one.merge(other), configs or [Config()])
            if (config.defaults_mode or session.get_config_variable("defaults_mode")).lower() == "auto":
                kwargs["config"] = config.merge(Config(defaults_mode="standard"))
            region_name = session._resolve_region_name(region_name, config) or DEFAULT_REGION
        return original(session, service_name, region_name, *args, **kwargs)

    return create_client
