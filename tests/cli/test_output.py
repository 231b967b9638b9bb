import pytest


@pytest.mark.parametrize("out", ["shop.db", "shop.db-wal", "shop.db-shm", "shop.db-journal"])
def test_no_file_of_the_database_is_written_over(keyplan, out):
    keyplan("run", "commerce", "register-customer", "--db", "shop.db")
    status, _, err = keyplan("dump", "commerce", "--db", "shop.db", "--as", "jsonl", "--out", out, "--force")
    assert (status, "is being read" in err) == (2, True)
    assert "Riverside Deli" in keyplan("dump", "commerce", "--db", "shop.db").out


def test_a_dump_is_not_written_under_another_formats_name(keyplan, tmp_path):
    status, _, err = keyplan("dump", "commerce", "--out", "shop.xlsx")
    assert (status, "cannot be a .xlsx file" in err, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("call", ["dump commerce", "export commerce --as terraform"])
def test_a_dash_is_standard_output(keyplan, tmp_path, call):
    assert keyplan(*call.split(), "--out", "-") == keyplan(*call.split())
    assert list(tmp_path.iterdir()) == []
