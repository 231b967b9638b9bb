import pytest


@pytest.mark.parametrize("call", ["run commerce register-customer", "dump commerce", "migrate commerce"])
def test_memory_by_sqlite_s_name_makes_no_file(keyplan, tmp_path, call):
    assert keyplan(*call.split(), "--db", ":memory:") == keyplan(*call.split())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "commerce", "register-customer", "--db", ":memory:", "--aws"], "only one of"),
        (["run", "commerce", "register-customer", "--db", "shop.db", "--table", ""], "--table is empty"),
        (["run", "commerce", "register-customer", "--db", ""], "--db is empty"),
        (["new", "model.py", "--with-items"], "for a live table"),
        (["new", "model.py", "--from", "commerce", "--sample", "2"], "for a live table"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(keyplan, tmp_path, arguments, cause):
    status, _, err = keyplan(*arguments)
    assert (status, cause in err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_database_with_several_tables_says_how_to_choose(keyplan):
    for name in ("one", "two"):
        keyplan("migrate", "commerce", "--apply", "--db", "shop.db", "--table", name)
    assert "give --db shop.db" in keyplan("dump", "shop.db").err
    assert "Choose a table with --table" in keyplan("export", "--db", "shop.db", "--as", "create-table").err
