"""Ways in which a call could slip past the mock. One that did would fail to connect to the suite's dead endpoint."""

import asyncio
import functools
import unittest
from contextlib import asynccontextmanager, contextmanager
from unittest.mock import patch

import boto3
import botocore.session
import pytest
from aiobotocore.config import AioConfig
from aiobotocore.session import get_session
from botocore.client import BaseClient
from botocore.config import Config

from keyplan.testing import mock_dynamodb
from tests.testing.tables import create_table, table_names


def test_another_librarys_undoing_does_not_turn_the_mock_off(client):
    with mock_dynamodb():
        unpatched = BaseClient._make_request.__wrapped__
    with patch.object(BaseClient, "_make_request", unpatched), mock_dynamodb():
        assert table_names(client) == []


def test_an_async_generator_cleans_up_inside_the_mock(client):
    seen = []

    @asynccontextmanager
    @mock_dynamodb
    async def table():
        try:
            yield create_table(client)
        except KeyError:
            seen.extend(table_names(client))

    async def fail():
        async with table():
            raise KeyError

    asyncio.run(fail())
    assert seen == ["things"]


def test_an_aiobotocore_call_lets_other_tasks_run():
    async def race():
        async with get_session().create_client("dynamodb") as client:
            other = asyncio.ensure_future(asyncio.sleep(0))
            for _ in range(3):
                await client.list_tables()
            return other.done()

    with mock_dynamodb():
        assert asyncio.run(race())


def test_a_sessions_own_keys_are_kept():
    with mock_dynamodb():
        client = boto3.Session("mine", "secret").client("dynamodb")
    assert client._request_signer._credentials.access_key == "mine"


@mock_dynamodb
class TestFixturesOfTheClass:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def shared(cls):
        create_table(boto3.client("dynamodb"), "shared")
        yield
        assert table_names(boto3.client("dynamodb")) == ["shared"]

    @pytest.mark.parametrize("name", ["first", "second"])
    def test_each_starts_from_what_they_made(self, keyplan_client, name):
        create_table(keyplan_client, name)
        assert table_names(keyplan_client) == sorted([name, "shared"])


@mock_dynamodb
class TestOuter:
    class TestNested:
        def setup_method(self):
            create_table(boto3.client("dynamodb"))

        def test_is_mocked_too(self, client):
            assert table_names(client) == ["things"]


@mock_dynamodb
class TestCaseWithPytestSetUp(unittest.TestCase):
    def setup_method(self, method):
        create_table(boto3.client("dynamodb"), "hook")

    @pytest.fixture(autouse=True)
    def table(self):
        create_table(boto3.client("dynamodb"), "fixture")

    def test_first(self):
        assert table_names(boto3.client("dynamodb")) == ["fixture", "hook"]

    test_second = test_first


def test_a_class_can_run_twice_and_hands_its_clock_on(client):
    @mock_dynamodb
    class Case(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            create_table(client)
            with mock_dynamodb() as local:
                local.clock.move_to(4e9)

        def test(self):
            with mock_dynamodb() as local:
                assert local.clock() >= 4e9

    for _ in range(2):
        result = unittest.defaultTestLoader.loadTestsFromTestCase(Case).run(unittest.TestResult())
        assert (result.testsRun, result.errors, result.failures) == (1, [], [])


@pytest.fixture
def own_mock():
    with mock_dynamodb() as local:
        yield local


def test_the_fixtures_join_a_mock_that_is_on(own_mock, keyplan_engine):
    assert keyplan_engine is own_mock.engine


def test_a_mock_joins_the_fixtures(keyplan_engine, own_mock):
    assert keyplan_engine is own_mock.engine


def test_above_contextmanager_the_whole_block_is_mocked(client):
    @mock_dynamodb  # twice, as a decorated method of a decorated class is
    @mock_dynamodb
    @contextmanager
    def table():
        yield create_table(client)
        client.delete_table(TableName="things")

    @mock_dynamodb
    @asynccontextmanager
    async def async_table():
        yield create_table(client)

    async def names():
        async with async_table():
            return table_names(client)

    with table():
        assert table_names(client) == ["things"]
    assert table()(table_names)(client) == asyncio.run(names()) == ["things"]


def test_a_body_that_another_decorator_hides_is_mocked(client):
    def with_a_table(function):
        @functools.wraps(function)
        def wrapper():
            create_table(client)
            return function()

        return mock_dynamodb(wrapper)

    @with_a_table
    async def coroutine():
        return table_names(client)

    @with_a_table
    def generator():
        yield from table_names(client)

    @with_a_table
    async def async_generator():
        yield table_names(client)

    async def drained():
        return [name async for names in async_generator() for name in names]

    assert asyncio.run(coroutine()) == list(generator()) == asyncio.run(drained()) == ["things"]


@pytest.mark.parametrize("place", ["environment", "session", "client"])
def test_auto_mode_does_not_ask_where_it_is_running(place, monkeypatch):
    def client_of(session, kind):
        if place == "session":
            session.set_default_client_config(kind(defaults_mode="auto"))
        given = {"config": kind(read_timeout=7, **{"defaults_mode": "auto"} if place == "client" else {})}
        return session.create_client("dynamodb", **given)

    async def names():
        async with client_of(get_session(), AioConfig) as client:
            return (await client.list_tables())["TableNames"]

    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto" if place == "environment" else "legacy")
    with (
        patch("botocore.utils.IMDSRegionProvider.provide", return_value=None) as asked,
        patch("aiobotocore.utils.AioIMDSRegionProvider.provide", return_value=None) as asked_async,
        mock_dynamodb(),
    ):
        client = client_of(botocore.session.Session(), Config)
        assert (table_names(client), asyncio.run(names()), client.meta.config.read_timeout) == ([], [], 7)
    assert (asked.call_count, asked_async.call_count) == (0, 0)


@mock_dynamodb
class TestFixtureThatCallsAMethod:
    def add_table(self):
        create_table(boto3.client("dynamodb"))

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def shared(cls):
        cls().add_table()

    def test_what_the_method_made_is_kept(self, client):
        assert table_names(client) == ["things"]
