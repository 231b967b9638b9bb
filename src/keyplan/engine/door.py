"""The engine's one door: an operation's name and a JSON body in, a JSON body out."""

import os
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import msgspec

from keyplan.engine.custody import Custody
from keyplan.engine.operations import Operation
from keyplan.engine.operations import operation as find_operation
from keyplan.engine.requests.diagnosis import mend_or_refuse
from keyplan.engine.storage.database import open_memory, storage_error
from keyplan.engine.storage.store import Store
from keyplan.engine.writing import sweep_expired
from keyplan.wire.faults import ServiceError, unreadable
from keyplan.wire.limits import MAX_REQUEST_BYTES
from keyplan.wire.values import too_deep

_encode = msgspec.json.Encoder().encode


class Engine:
    """A DynamoDB in memory, or in the file at `path`. Threads may share one; their calls take turns.

    `clock` gives the time in seconds since the epoch, for time to live, streams and transaction tokens.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None, *, clock: Callable[[], float] = time.time) -> None:
        self.path = None if path is None or path == ":memory:" else Path(path)
        with self._storage_errors():
            self._adopt(None if self.path else Store(open_memory(), clock, shared=False), clock)
            self._custody.opened()

    def call(self, operation: str, body: bytes, waits: bool = True) -> bytes:
        """Raises ServiceError for what DynamoDB would refuse, and StorageError if the file cannot be used.

        A call that raises has changed nothing. On a file, one that returns has reached the disk. Unless it
        `waits`, a write raises LockedError at once while another process is writing.
        """
        custody = self._custody
        with custody.lock:
            found = find_operation(operation)  # Under the lock, as a fork must not catch it importing.
            request = _decode(operation, found, body)
            try:
                store = custody.store or custody.opened()
                try:
                    store.begin(found.writes, waits)
                    if store.expiries.earliest is not None and store.expiries.earliest <= store.clock():
                        _sweep(store, found.writes, waits)
                    reply = _encode(found.run(store, request))
                    store.commit()
                except BaseException:
                    store.roll_back()
                    raise
            except sqlite3.Error as error:
                raise storage_error(self.path, error) from error
            except RecursionError:
                raise too_deep() from None
        return reply

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """Makes the calls inside one unit: all are kept or, if the block raises, none.

        On a file they reach the disk together, which makes a bulk load many times quicker. Other threads and
        other writing processes wait until the block ends.
        """
        custody = self._custody
        with custody.lock:
            try:
                with self._storage_errors():
                    custody.opened().begin(writes=True)
                    custody.opened().distrust_memory()
                yield
                with self._storage_errors():
                    custody.opened().commit()
            except BaseException:
                if custody.store:
                    with self._storage_errors():
                        custody.store.roll_back()
                raise

    def copy(self, *, clock: Callable[[], float] | None = None) -> "Engine":
        """An independent engine in memory, with all that this one holds now."""
        copy = Engine.__new__(Engine)
        copy.path = None
        with self._custody.lock, self._storage_errors():
            store = self._custody.opened()
            copy._adopt(store.copy(clock or store.clock), clock or store.clock)
        return copy

    def close(self) -> None:
        with self._custody.lock:
            self._custody.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _adopt(self, store: Store | None, clock: Callable[[], float]) -> None:
        self._custody = Custody(store, self.path, clock)
        weakref.finalize(self, self._custody.close)

    @contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise storage_error(self.path, error) from error


def _sweep(store: Store, writes: bool, waits: bool) -> None:
    """Deletes expired items in a transaction of their own, so that they stay deleted if the call fails."""
    store.commit()
    store.begin(writes=True, waits=waits)
    sweep_expired(store, store.clock())
    store.commit()
    store.begin(writes, waits)


def _decode(name: str, operation: Operation, body: bytes) -> Any:
    if len(body) > MAX_REQUEST_BYTES:
        raise ServiceError("RequestEntityTooLarge", f"The request is over {MAX_REQUEST_BYTES} bytes", status=413)
    try:
        try:
            return operation.decode(body)
        except msgspec.ValidationError:
            return mend_or_refuse(name, operation.shape, body)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise unreadable(f"The request body is not valid JSON: {error}") from None
    except RecursionError:
        raise too_deep() from None
