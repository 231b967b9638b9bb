"""Places the orders in a CSV of the Online Retail layout in the commerce model.

    python examples/place_orders.py orders.csv shop.db
    keyplan console commerce --db shop.db

The columns are InvoiceNo, StockCode, Description, Quantity, InvoiceDate (ISO 8601, read as UTC unless it has a zone),
UnitPrice and CustomerID. Cancellations and rows with no customer are left out. Running it again changes nothing.
"""

import csv
import sys
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from keyplan import AlreadyExists, Db, KeyplanError
from keyplan.library.commerce import Customer, OrderLine, Product, add_product, place_order, register_customer, shop

COLUMNS = ("InvoiceNo", "StockCode", "Description", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID")


@dataclass(frozen=True)
class Sale:
    customer_id: str
    order_id: str
    placed_at: datetime
    title: str
    line: OrderLine


def read_sales(path: Path) -> list[Sale]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = csv.DictReader(file, restval="")
        if missing := [column for column in COLUMNS if column not in (rows.fieldnames or ())]:
            raise ValueError(f"{path} needs a comma-separated header on its first line, and lacks {', '.join(missing)}")
        sales = []
        for row in rows:
            # A stray comma, as in a price of 2,55, moves every later cell into the wrong column.
            if any(cell.strip() for cell in row.get(None, ())):
                raise ValueError(f"{path}, line {rows.line_num}: more cells than columns; quote a cell with a comma")
            cells = {column: row[column].strip() for column in COLUMNS}
            if cells["CustomerID"] and not cells["InvoiceNo"].startswith("C"):
                try:
                    sales.append(read_sale(cells))
                except (ValueError, ArithmeticError):
                    needed = "a whole Quantity, an InvoiceDate like 2010-12-01 08:26 and a UnitPrice like 2.55"
                    raise ValueError(f"{path}, line {rows.line_num}: a row needs {needed}") from None
        return sales


def read_sale(cells: dict[str, str]) -> Sale:
    moment = datetime.fromisoformat(cells["InvoiceDate"])
    pence = int((Decimal(cells["UnitPrice"]) * 100).to_integral_value(ROUND_HALF_UP))
    line = OrderLine(cells["StockCode"], int(cells["Quantity"]), pence)
    placed_at = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return Sale(cells["CustomerID"], cells["InvoiceNo"], placed_at, cells["Description"], line)


def place_orders(db: Db, sales: list[Sale]) -> str:
    customers = {sale.customer_id for sale in sales}
    for customer_id in customers:
        with suppress(AlreadyExists):
            email = f"{customer_id}@customers.example"
            register_customer(db, Customer(customer_id=customer_id, name=f"Customer {customer_id}", email=email))
    for sku, sale in {sale.line.sku: sale for sale in sales}.items():
        with suppress(AlreadyExists):
            add_product(db, Product(sku=sku, title=sale.title, price_pence=sale.line.price_pence, category="gifts"))
    orders: dict[tuple[str, str], list[Sale]] = defaultdict(list)
    for sale in sales:
        orders[sale.customer_id, sale.order_id].append(sale)
    for (customer_id, order_id), sold in orders.items():
        place_order(db, customer_id, order_id, sold[0].placed_at, [sale.line for sale in sold])
    return f"Placed {len(orders):,} orders with {len(sales):,} lines for {len(customers):,} customers"


def main(arguments: list[str]) -> None:
    if len(arguments) != 2:
        sys.exit("Usage: python examples/place_orders.py ORDERS.csv DATABASE.db")
    try:
        sales = read_sales(Path(arguments[0]))
        with Db.file(shop, arguments[1]) as db, db.meter() as cost, db.bulk():
            print(f"{place_orders(db, sales)}: {cost}")
    except UnicodeDecodeError:
        sys.exit(f"{arguments[0]} is not UTF-8 text. Save it as CSV UTF-8.")
    except (KeyplanError, OSError, ValueError, csv.Error) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
