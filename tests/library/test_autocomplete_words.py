import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keyplan import Db, InvalidValue, TooLarge
from keyplan.design import migrate
from keyplan.library.autocomplete_words import (
    Product,
    ProductKey,
    WordsInAnyCategory,
    WordsStartingWith,
    add,
    catalogue,
    recategorise,
    remove,
    rename,
    reprice,
)
from tests.backends import stored_items


def product(name, category="drinks"):
    return Product(category_id=category, display_name=name, price_pence=100, in_stock="yes")


def found(db, prefix, category=None):
    query = WordsStartingWith(category_id=category, prefix=prefix) if category else WordsInAnyCategory(prefix=prefix)
    return sorted(row.display_name for row in db.all(query))


def test_any_word_finds_a_product_in_one_category_or_all(open_db):
    db = open_db(catalogue)
    db.add_samples()
    drinks = ["COFFEE PODS (10)", "Coffee Beans, Dark Roast", "Coffee, Decaf", "Ground Coffee Tin"]
    assert found(db, "COF", "drinks") == drinks
    assert found(db, "cof") == sorted([*drinks, "Coffee & Walnut Cake"])
    assert found(db, "coffee t") == ["Ground Coffee Tin"]
    assert found(db, "butter ") == ["Butter, Salted", "Croissants, All-Butter"]
    assert found(db, "che") == ["Cheese, Cheddar", "Cheese, Cottage", "Cream Cheese"]
    assert len(found(db, "")) == len(catalogue.sample_rows())


@pytest.mark.parametrize("apostrophe", "'`\u00b4\u02bc\u2019")
def test_an_apostrophe_may_be_typed_or_left_out(apostrophe):
    db, name = Db.memory(catalogue), f"Mini Kellogg{apostrophe}s Corn Flakes"
    add(db, product(name))
    for typed in (name, name.replace(apostrophe, "")):
        for start in (0, len("Mini ")):
            for end in range(start, len(typed) + 1):
                assert found(db, typed[start:end]) == [name], typed[start:end]


def filed_with_its_apostrophe_only():
    """The items of `O'Brien Tea` as they were stored before a name was filed without its apostrophes too."""
    shared = {"pk": "CATEGORY#drinks", "displayName": "O'Brien Tea", "inStock": "yes"}
    rows = [
        {"sk": "NAME#obrien tea"},
        {"sk": "WORD#brien-tea#obrien tea", "everywhere": "WORDS"},
        {"sk": "WORD#o-brien-tea#obrien tea", "everywhere": "WORDS", "previous": "brien-tea-"},
        {"sk": "WORD#tea#obrien tea", "everywhere": "WORDS", "previous": "o-brien-tea-"},
    ]
    return [{name: {"S": text} for name, text in (shared | row).items()} | {"pricePence": {"N": "100"}} for row in rows]


@pytest.mark.parametrize(
    ("change", "gains_the_row"),
    [
        (lambda db, key: key, False),
        (lambda db, key: reprice(db, key, 5), True),
        (lambda db, key: recategorise(db, key, "pantry"), True),
        (lambda db, key: rename(db, key, "O'BRIEN TEA"), True),
        (lambda db, key: migrate.apply(db, derived=True) and key, True),
    ],
)
def test_a_name_stored_with_its_apostrophe_only_is_found_and_removed_whole(change, gains_the_row):
    db = Db.memory(catalogue)
    db.put_items(filed_with_its_apostrophe_only())
    key = change(db, ProductKey(category_id="drinks", display_name="O'Brien Tea"))
    assert [len(found(db, typed)) for typed in ("", "o", "o'bri", "brien", "tea")] == [1] * 5
    assert len(found(db, "obri")) == gains_the_row
    remove(db, key)
    assert stored_items(db) == {}


def test_apostrophes_take_no_name_past_a_transaction():
    db = Db.memory(catalogue)
    remove(db, rename(db, add(db, product("a " * 47 + "b's")), "c " * 47 + "d's"))
    remove(db, add(db, product("a " * 97 + "b's")))
    assert stored_items(db) == {}


phrases = st.lists(st.sampled_from(["a", "ab", "b", "ba"]), min_size=1, max_size=4).map(" ".join)


@settings(max_examples=60)
@given(st.sets(phrases, min_size=1, max_size=5), phrases, st.integers(0, 6), st.integers(1, 3))
def test_each_match_comes_once_even_across_pages(names, phrase, typed, size):
    db, prefix = Db.memory(catalogue), (phrase + " ")[:typed]
    db.put_many(map(product, names))
    seen, cursor = [], None
    while True:
        page = db.page(WordsInAnyCategory(prefix=prefix), size=size, cursor=cursor)
        seen += [row.display_name for row in page]
        if not (cursor := page.cursor):
            break
    assert sorted(seen) == sorted(name for name in names if re.search(rf"\b{prefix}", name + " "))


def test_every_action_keeps_the_word_rows_in_step(open_db):
    db, key = open_db(catalogue), ProductKey(category_id="drinks", display_name="ground coffee tin")
    add(db, product("Ground Coffee Tin"))
    rename(db, key, "GROUND COFFEE TIN")
    assert found(db, "tin") == ["GROUND COFFEE TIN"]
    renamed = rename(db, key, "Tea/Coffee")
    assert (found(db, "tin"), found(db, "cof")) == ([], ["Tea/Coffee"])
    moved = recategorise(db, renamed, "pantry")
    assert (found(db, "cof", "drinks"), found(db, "cof", "pantry")) == ([], ["Tea/Coffee"])
    reprice(db, moved, 5)
    assert [row.price_pence for row in db.all(WordsInAnyCategory(prefix="cof"))] == [5]
    remove(db, moved)
    assert stored_items(db) == {}


def test_the_price_and_the_limits_that_the_notes_state():
    db = Db.memory(catalogue)
    with db.meter() as cost:
        add(db, product("Ground Coffee Tin"))
    assert (cost.requests, cost.write_units) == (1, 11)
    rename(db, add(db, product("a " * 49)), "b " * 49)
    with pytest.raises(TooLarge):
        rename(db, add(db, product("c " * 50)), "d " * 50)
    with pytest.raises(InvalidValue, match="no word"):
        add(db, product("+"))
