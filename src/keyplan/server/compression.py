"""gzip and deflate, for requests and replies."""

import re

from zlib_ng import zlib_ng

from keyplan.server.replies import Reply
from keyplan.wire.faults import ServiceError
from keyplan.wire.limits import KB, MAX_REQUEST_BYTES

COMPRESS_ABOVE_BYTES = 4 * KB

_WINDOW_BITS = {b"gzip": zlib_ng.MAX_WBITS + 16, b"deflate": zlib_ng.MAX_WBITS}
_OFFER = re.compile(rb"(?:^|,)\s*(gzip|deflate|\*)\s*(?:;\s*q=([\d.]+)\s*)?(?=,|$)")


def compress(reply: Reply, accept_encoding: bytes) -> Reply:
    offers = {name: not weight or weight.strip(b"0.") for name, weight in _OFFER.findall(accept_encoding.lower())}
    encoding = next((name for name in _WINDOW_BITS if offers.get(name, offers.get(b"*"))), None)
    if encoding is None:
        return reply
    # The client is nearly always on this machine, where time matters more than size.
    return Reply(reply.status, zlib_ng.compress(reply.body, level=1, wbits=_WINDOW_BITS[encoding]), encoding)


def decompress(body: bytes, content_encoding: bytes) -> bytes:
    """Stops one byte past the request limit, so that a small body cannot swell to fill memory."""
    encoding = content_encoding.lower()
    if encoding == b"identity":
        return body
    name = encoding.decode("latin-1")
    if encoding not in _WINDOW_BITS:
        raise ServiceError("SerializationException", f"Content-Encoding {name!r} is not supported; use gzip or deflate")
    stream = zlib_ng.decompressobj(_WINDOW_BITS[encoding])
    try:
        plain = stream.decompress(body, MAX_REQUEST_BYTES + 1)
    except zlib_ng.error as error:  # type: ignore[misc]
        raise ServiceError("SerializationException", f"The request body is not valid {name} data") from error
    if len(plain) <= MAX_REQUEST_BYTES and (not stream.eof or stream.unused_data):
        raise ServiceError("SerializationException", f"The request body is not one whole {name} stream")
    return plain
