"""A client that dawdles or disappears holds up nobody else. A stall shows as the good client's timeout."""

import json
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from keyplan.engine import Engine
from keyplan.server.running import serve_engine
from tests.server.client import HttpClient
from tests.server.process import serving


def raw_request(operation, request):
    body = json.dumps(request).encode()
    head = f"POST / HTTP/1.1\r\nHost: localhost\r\nX-Amz-Target: DynamoDB_20120810.{operation}\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=30)


ITEM = {"pk": {"S": "late"}}
PUT = raw_request("PutItem", {"TableName": "things", "Item": ITEM})


@pytest.fixture
def good(keyplan_url):
    with closing(HttpClient(keyplan_url)) as client:
        client.create_table("things")
        yield client


@pytest.mark.parametrize("sent", [0, 20, len(PUT) - 5], ids=["nothing", "half the headers", "half the body"])
def test_slow_sender_stalls_nobody_and_is_answered_in_the_end(good, keyplan_url, sent):
    with connect(keyplan_url) as slow:
        slow.sendall(PUT[:sent])
        assert good.scan("things") == []
        slow.sendall(PUT[sent:])
        assert slow.recv(15) == b"HTTP/1.1 200 OK"
    assert good.scan("things") == [ITEM]


def test_client_that_vanishes_before_its_body_ends_writes_nothing(good, keyplan_url, caplog):
    with connect(keyplan_url) as vanishing:
        # What has arrived is a whole JSON request, but it is less than the client promised.
        vanishing.sendall(PUT.replace(b"Content-Length: ", b"Content-Length: 1"))
        assert good.scan("things") == []
    for _ in range(5):
        assert good.scan("things") == []
    assert not caplog.records


def test_client_that_never_reads_stalls_nobody(good, keyplan_url, caplog):
    item = {"pk": {"S": "large"}, "text": {"S": "x" * 400_000}}
    good.call("PutItem", TableName="things", Item=item)
    with connect(keyplan_url) as deaf:
        deaf.sendall(raw_request("Scan", {"TableName": "things"}) * 100)
        for _ in range(100):
            assert good.call("ListTables")["TableNames"] == ["things"]
    assert [good.scan("things") for _ in range(5)] == [[item]] * 5
    assert not caplog.records


def test_slow_client_cannot_hold_up_a_stop():
    with serving() as (process, url), connect(url) as slow, closing(HttpClient(url)) as good:
        slow.sendall(PUT[:-5])
        good.call("ListTables")
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=30)[1]
        assert slow.recv(12) == b"HTTP/1.1 503"


def test_a_write_that_waits_for_another_process_stalls_nobody(tmp_path):
    path = tmp_path / "data.db"
    with Engine(path) as served, Engine(path) as other, serve_engine(served) as url, closing(HttpClient(url)) as good:
        good.create_table("things")
        with connect(url) as waiting:
            with other.atomic():
                waiting.sendall(PUT)
                assert [good.scan("things") for _ in range(20)] == [[]] * 20
            assert waiting.recv(15) == b"HTTP/1.1 200 OK"
        assert good.scan("things") == [ITEM]
