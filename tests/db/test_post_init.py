"""What `__post_init__` refuses is not written, and what it sets is, on an entity or inside one."""

from dataclasses import dataclass

import pytest

from keyplan import Attr, Entity, InvalidValue, Key, Part, Query, Table, field
from tests.backends import stored_items

clinic = Table("clinic")
BY_TOTAL = clinic.gsi("ByTotal", pk="totalPk", sk="totalSk")


@dataclass(frozen=True)
class Dose:
    mg: int
    daily: int = 0

    def __post_init__(self):
        if self.mg <= 0:
            raise ValueError("a dose is positive")
        object.__setattr__(self, "daily", self.mg * 3)


class CourseKey(Key["Course"], table=clinic, pk="{pet}", sk="COURSE"):
    pet: Part[str]


class Course(CourseKey, Entity):
    doses: Attr[list[Dose]]


class BillKey(Key["Bill"], table=clinic, pk="{pet}", sk="BILL#{band}"):
    pet: Part[str]
    band: Part[str]


class Bill(BillKey, Entity):
    visits: Attr[int]
    total: Attr[int] = field(default=0)

    by_total = BY_TOTAL.entry(pk="BILL", sk="{total:05}")

    def __post_init__(self):
        object.__setattr__(self, "total", self.visits * 5)
        if self.visits > 100:
            object.__setattr__(self, "band", "high")


class BillsFrom(Query[Bill], via=Bill.by_total):
    total: int


@pytest.fixture
def db(open_db):
    return open_db(clinic)


def test_an_update_stores_and_indexes_what_the_entity_sets(db):
    bill = db.create(Bill(pet="a", band="low", visits=1))
    assert db.update(bill, Bill.visits.add(1)).total == 10
    assert stored_items(db)["a", "BILL#low"]["total"] == {"N": "10"}
    assert [db.count(BillsFrom(total=total)) for total in (5, 10)] == [0, 1]


def test_a_move_stores_what_the_entity_sets(db):
    bill = db.create(Bill(pet="a", band="low", visits=1))
    db.move(bill, BillKey(pet="b", band="low"), Bill.visits.set(3))
    assert stored_items(db)["b", "BILL#low"]["total"] == {"N": "15"}


def test_an_update_by_which_the_entity_would_change_its_key_is_refused(db):
    bill = db.create(Bill(pet="a", band="low", visits=1))
    with pytest.raises(InvalidValue, match="takes a move"):
        db.update(bill, Bill.visits.set(101))
    assert db.get(bill) == bill


def test_a_nested_dataclass_refuses_a_change_inside_it(db):
    course = db.create(Course(pet="a", doses=[Dose(5)]))
    with pytest.raises(InvalidValue, match="invalid Dose: a dose is positive"):
        db.update(course, Course.doses.at(lambda doses: doses[0].mg).add(-5))
    assert db.get(course) == course


def test_what_a_nested_dataclass_sets_is_stored_beside_members_that_it_lacks(db):
    dose = {"mg": {"N": "5"}, "daily": {"N": "15"}, "note": {"S": "with food"}}
    db.put_items([{"pk": {"S": "a"}, "sk": {"S": "COURSE"}, "doses": {"L": [{"M": dose}]}}])
    db.update(CourseKey(pet="a"), Course.doses.at(lambda doses: doses[0].mg).set(7))
    assert stored_items(db)["a", "COURSE"]["doses"] == {"L": [{"M": dose | {"mg": {"N": "7"}, "daily": {"N": "21"}}}]}
