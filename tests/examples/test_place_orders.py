import pytest

from examples.place_orders import main
from keyplan import Db
from keyplan.library.commerce import history, shop

CSV = """\
InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID,Country
1,A1,"MUG, BLUE",2,2010-12-01 08:26:00,2.55,7,France
1,A1,"MUG, BLUE",1,2010-12-01 08:27:00,2.1,7,France
C2,A1,"MUG, BLUE",-1,2010-12-01 09:00:00,2.55,7,France
3,B2,TRAY,1,2010-12-02 10:00:00,4.95,,France
4,B2,TRAY,3,2010-12-02 11:00:00,4.95,8,France
"""


def test_orders_are_placed_once_however_often_it_runs(tmp_path, capsys):
    (tmp_path / "orders.csv").write_text(CSV)
    for _ in range(2):
        main([str(tmp_path / "orders.csv"), str(tmp_path / "shop.db")])
        assert "Placed 2 orders with 3 lines for 2 customers" in capsys.readouterr().out
    with Db.file(shop, tmp_path / "shop.db") as db:
        ((order, lines),) = history(db, "7").orders
    assert (order.total_pence, [line.price_pence for line in lines]) == (720, [255, 210])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV.replace(",3,", ",three,").encode(), "line 6: a row needs a whole Quantity"),
        (CSV.replace("4.95,8", "4,95,8").encode(), "line 6: more cells than columns"),
        (CSV.replace("TRAY", "CAFÉ").encode("cp1252"), "orders.csv is not UTF-8"),
    ],
    ids=["a word for a number", "a decimal comma", "another encoding"],
)
def test_a_fault_is_named_and_nothing_is_written(tmp_path, content, cause):
    (tmp_path / "orders.csv").write_bytes(content)
    with pytest.raises(SystemExit, match=cause):
        main([str(tmp_path / "orders.csv"), str(tmp_path / "shop.db")])
    assert not (tmp_path / "shop.db").exists()
