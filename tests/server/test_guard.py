import asyncio
import json
from contextlib import closing

import httpx2
import pytest

from keyplan.server.app import dynamodb_app
from keyplan.server.guard import PRIVATE_NAMES
from tests.server.client import HttpClient


@pytest.fixture
def ask(keyplan_engine):
    """Sends ListTables to the application itself, with no socket."""

    def ask(headers, method="POST", **allowed):
        transport = httpx2.ASGITransport(dynamodb_app(keyplan_engine, **allowed))
        client = httpx2.AsyncClient(transport=transport, headers={"X-Amz-Target": "DynamoDB_20120810.ListTables"})
        return asyncio.run(client.request(method, "http://localhost:8000/", content=b"{}", headers=headers))

    return ask


@pytest.mark.parametrize(
    "host",
    ["localhost", "LocalHost:8000", "localhost.:8000", "db.localhost:1", "127.0.0.1:8000", "[::1]:8000", "[::1]"],
)
def test_this_machines_names_are_answered(ask, host):
    assert ask({"Host": host}).status_code == 200


@pytest.mark.parametrize(
    "host", ["shop.example:8000", "localhost.shop.example", "127.0.0.1.shop.example", "dynamodb:8000", "xlocalhost", ""]
)
def test_other_names_are_refused_with_the_fix(ask, host):
    response = ask({"Host": host})
    assert response.status_code == 403
    assert repr(host) in response.json()["message"]
    assert "--allow-host" in response.json()["message"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("dynamodb_1:8000", 200),
        ("host.docker.internal:8000", 200),
        ("dynamodb.default.svc.cluster.local", 200),
        ("shop.example:8000", 403),
        ("internal.shop.example", 403),
    ],
)
def test_a_shared_server_answers_to_container_names_only(ask, host, status):
    assert ask({"Host": host}, hosts=PRIVATE_NAMES).status_code == status


@pytest.mark.parametrize("allowed", ["db.shop.example", "DB.shop.example:9000", "*.shop.example", "*"])
def test_a_name_can_be_allowed(ask, allowed):
    assert ask({"Host": "db.shop.example:8000"}, hosts=[allowed]).status_code == 200


@pytest.mark.parametrize("method", ["POST", "OPTIONS"])
@pytest.mark.parametrize("origin", ["https://shop.example", "http://localhost:3000", "null", ""])
def test_other_pages_are_refused(ask, origin, method):
    response = ask({"Origin": origin}, method)
    assert response.status_code == 403
    assert "access-control-allow-origin" not in response.headers


def test_the_servers_own_page_is_answered(ask):
    assert ask({"Origin": "http://localhost:8000"}).status_code == 200


@pytest.mark.parametrize("allowed", ["http://localhost:3000", "http://localhost:3000/", "http://localhost:*", "*"])
def test_cors_is_opt_in(ask, allowed):
    page = {"Origin": "http://localhost:3000"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,x-amz-target"}
    preflight = ask(page | asking, "OPTIONS", origins=[allowed])
    assert preflight.status_code == 200
    assert "x-amz-target" in preflight.headers["access-control-allow-headers"]
    response = ask(page, origins=[allowed])
    assert response.json() == {"TableNames": []}
    assert response.headers["access-control-allow-origin"] == "http://localhost:3000"
    assert "x-amz-crc32" in response.headers["access-control-expose-headers"]


def test_cors_for_one_origin_admits_no_other(ask):
    assert ask({"Origin": "http://localhost:3001"}, origins=["http://localhost:3000"]).status_code == 403


def test_a_refused_write_changes_nothing(http, keyplan_url):
    with closing(HttpClient(keyplan_url)) as page:
        page.send("DeleteTable", json.dumps({"TableName": "things"}), {"Origin": "https://shop.example"})
    assert http.call("ListTables")["TableNames"] == ["things"]
