import gzip
import json
import socket
import zlib
from contextlib import closing
from urllib.parse import urlsplit

import boto3
import pytest

from keyplan.server.running import serve_engine
from keyplan.wire.limits import MAX_REQUEST_BYTES
from tests.server.client import HttpClient, error_code

KEY = {"pk": {"S": "a"}}
GET = json.dumps({"TableName": "things", "Key": KEY}).encode()
PUT = json.dumps({"TableName": "things", "Item": KEY}).encode()
LARGE = {**KEY, "text": {"S": "x" * 5000}}


def test_reply_has_the_headers_that_sdks_read(http):
    first, body = http.send("GetItem", GET)
    second, _ = http.send("GetItem", GET)
    assert (first.status, body) == (200, b"{}")
    assert first.headers["content-type"] == "application/x-amz-json-1.0"
    assert first.headers["x-amz-crc32"] == "2745614147"
    assert first.headers["date"]
    assert len(first.headers["x-amzn-requestid"]) == 52
    assert first.headers["x-amzn-requestid"] != second.headers["x-amzn-requestid"]


def test_error_has_a_checksum_and_keeps_the_connection(http):
    connection = http.connection.sock
    response, body = http.send("DescribeTable", b'{"TableName": "absent"}')
    assert response.status == 400
    assert json.loads(body)["__type"] == "com.amazonaws.dynamodb.v20120810#ResourceNotFoundException"
    assert int(response.headers["x-amz-crc32"]) == zlib.crc32(body)
    assert http.call("ListTables")["TableNames"] == ["things"]
    assert http.connection.sock is connection


def test_any_credentials_and_region_see_the_same_tables(http, keyplan_url):
    client = boto3.client(
        "dynamodb", "eu-west-2", endpoint_url=keyplan_url, aws_access_key_id="who_ever", aws_secret_access_key="?"
    )
    assert client.list_tables()["TableNames"] == ["things"]
    assert http.send("ListTables", headers={"Authorization": ""})[0].status == 200


def test_streams_target_is_served(http):
    assert http.call("ListStreams")["Streams"] == []


def test_endpoint_discovery_leads_back_here(http, keyplan_url):
    assert [f"http://{found['Address']}" for found in http.call("DescribeEndpoints")["Endpoints"]] == [keyplan_url]


def test_get_is_a_health_check(http):
    response, body = http.send("", None, method="GET")
    assert (response.status, body) == (200, b"healthy: keyplan\n")


@pytest.mark.parametrize("target", ["", "ListTables", "Kinesis_20131202.ListStreams", "DynamoDB_20120810.Fly\xe9"])
def test_unknown_target_is_refused(http, target):
    response, body = http.send("ListTables", headers={"X-Amz-Target": target})
    assert (response.status, error_code(json.loads(body))) == (400, "UnknownOperationException")


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff\xfe"], ids=["cut", "list", "binary"])
def test_malformed_body_is_refused(http, body):
    response, reply = http.send("PutItem", body)
    assert (response.status, error_code(json.loads(reply))) == (400, "SerializationException")


@pytest.mark.parametrize(
    ("accepted", "encoding"),
    [
        ("gzip", "gzip"),
        ("deflate", "deflate"),
        ("br, deflate;q=0.5, GZIP", "gzip"),
        ("gzip;q=0, deflate", "deflate"),
        ("*", "gzip"),
        ("gzip;q=0, *", "deflate"),
        ("*;q=0", None),
        ("gzip; q=0.0", None),
        ("identity", None),
    ],
)
def test_large_reply_is_compressed_as_the_client_allows(http, accepted, encoding):
    http.call("PutItem", TableName="things", Item=LARGE)
    response, body = http.send("GetItem", GET, {"Accept-Encoding": accepted})
    assert response.headers["content-encoding"] == encoding
    assert int(response.headers["x-amz-crc32"]) == zlib.crc32(body)
    decode = {"gzip": gzip.decompress, "deflate": zlib.decompress, None: bytes}[encoding]
    assert json.loads(decode(body)) == {"Item": LARGE}


def test_small_reply_is_not_compressed(http):
    assert http.send("GetItem", GET, {"Accept-Encoding": "gzip"})[1] == b"{}"


@pytest.mark.parametrize(
    ("encoding", "encode"), [("gzip", gzip.compress), ("deflate", zlib.compress), ("identity", bytes)]
)
def test_compressed_request_is_read(http, encoding, encode):
    http.send("PutItem", encode(PUT), {"Content-Encoding": encoding})
    assert http.scan("things") == [KEY]


@pytest.mark.parametrize(
    ("encoding", "body"),
    [("gzip", PUT), ("gzip", gzip.compress(PUT)[:-4]), ("gzip", gzip.compress(PUT) + b"more"), ("br", PUT)],
    ids=["plain", "cut", "trailing", "unsupported"],
)
def test_badly_compressed_request_changes_nothing(http, encoding, body):
    response, reply = http.send("PutItem", body, {"Content-Encoding": encoding})
    assert response.status == 400
    assert encoding in json.loads(reply)["message"]
    assert http.scan("things") == []


def test_chunked_request_is_read(http):
    http.send("PutItem", iter([PUT[:9], PUT[9:]]))
    assert http.scan("things") == [KEY]


@pytest.mark.parametrize("form", ["whole", "chunked", "gzip"])
def test_oversized_body_is_refused(http, form):
    padded = PUT.ljust(MAX_REQUEST_BYTES + 1)
    body = {"whole": padded, "chunked": iter([padded]), "gzip": gzip.compress(padded, 1)}[form]
    response, reply = http.send("PutItem", body, {"Content-Encoding": "gzip"} if form == "gzip" else {})
    assert (response.status, error_code(json.loads(reply))) == (413, "RequestEntityTooLarge")
    assert http.scan("things") == []


def test_body_at_the_limit_is_read(http):
    assert http.send("PutItem", PUT.ljust(MAX_REQUEST_BYTES))[0].status == 200


def test_oversized_headers_are_refused(http):
    assert http.send("ListTables", headers={"X-Note": "x" * 17_000})[0].status == 400


def test_fault_in_the_engine_is_a_500_in_dynamodbs_format(caplog):
    class Broken:
        def call(self, *_):
            raise RuntimeError("out of order")

    with serve_engine(Broken()) as url, closing(HttpClient(url)) as client:
        response, body = client.send("ListTables")
    assert (response.status, error_code(json.loads(body))) == (500, "InternalServerError")
    assert "out of order" in caplog.text


def test_reply_arrives_whole_before_a_closing_connection_ends(http):
    http.call("PutItem", TableName="things", Item=LARGE)
    response, body = http.send("GetItem", GET, {"Connection": "close"})
    assert (response.will_close, json.loads(body)) == (True, {"Item": LARGE})


def test_client_that_waits_for_leave_to_send_gets_it(keyplan_url):
    head = "POST / HTTP/1.1\r\nHost: localhost\r\nX-Amz-Target: DynamoDB_20120810.ListTables\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(keyplan_url).port), timeout=30) as connection:
        connection.sendall(f"{head}Expect: 100-continue\r\nContent-Length: 2\r\n\r\n".encode())
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"{}")
        assert connection.recv(15) == b"HTTP/1.1 200 OK"
