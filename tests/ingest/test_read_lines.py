"""A log is read as lines, with their guests, kinds and baskets."""

import pytest
from reading import advice, read, refusal, write


def test_order_lines(tmp_path):
    path = write(tmp_path, "order_id,customer,sku,type,qty\n7.0,ann,A,Sale,2\n8,,B,sale,1\n,guest,A,return,1\n")
    assert read(path, events="sale=1,return=-1").lines == [
        ("ann", "A", "sale", "7", 2),
        (None, "B", "sale", "8", 1),
        (None, "A", "return", None, 1),
    ]


def test_any_column_can_be_the_basket(tmp_path):
    path = write(tmp_path, "bon,user,item\n7,ann,A\n")
    assert read(path, columns="basket=bon").lines == [("ann", "A", None, "7", 1)]


def test_orders_without_customers(tmp_path):
    path = write(tmp_path, "InvoiceNo,StockCode,Quantity\n5,A,1\n6,A,2\n")
    lines = read(path, columns=advice(refusal(path), "--columns")[-1]).lines
    assert lines == [(None, "A", None, "5", 1), (None, "A", None, "6", 2)]


@pytest.mark.parametrize("padding", [",", ""])
def test_a_basket_on_each_line(tmp_path, padding):
    path = write(tmp_path, f"oats,figs,rice\nfigs,salt{padding}\noats{padding * 2}\nrice,oats,salt\n")
    lines = read(path, columns=advice(refusal(path), "--columns")[0]).lines
    baskets = {}
    for user, movie, _, basket, _ in lines:
        baskets.setdefault((user, basket), []).append(movie)
    assert list(baskets.values()) == [["oats", "figs", "rice"], ["figs", "salt"], ["oats"], ["rice", "oats", "salt"]]
    assert {user for user, _ in baskets} == {None}


def test_a_customers_line_gives_the_title_rather_than_a_guests(tmp_path):
    path = write(tmp_path, "customer,sku,description,qty\n,A,damaged,-1\n7,A,Mug,1\n,B,Tea,1\n")
    assert sorted(movie[:2] for movie in read(path).movies) == [("A", "Mug"), ("B", "Tea")]


@pytest.mark.parametrize("above", ["# Exported on Monday", "sep=,", "Item 1,Item 2,Item 3"])
def test_lines_above_baskets_are_no_baskets(tmp_path, above):
    lines = read(write(tmp_path, f"{above}\noats,figs,rice\nfigs\n"), columns="baskets=rows").lines
    assert [line[1] for line in lines] == ["oats", "figs", "rice", "figs"]


def test_naming_the_event_keeps_the_quantity(tmp_path):
    path = write(tmp_path, "user,sku,art,qty\nann,A,Kauf,3\n")
    assert read(path, columns="event=art").lines == [("ann", "A", "kauf", None, 3)]


def test_a_status_on_an_orders_first_line_holds_for_all_its_lines(tmp_path):
    header = "Name,Email,Financial Status,Lineitem quantity,Lineitem sku\n"
    path = write(tmp_path, header + "#1,ann,paid,1,A\n#1,ann,,2,B\n#2,bo,refunded,1,A\n#2,bo,,1,B\n")
    (where,) = advice(refusal(path), "--where")
    assert where == "Financial Status=paid"
    assert read(path, where=where).lines == [("ann", "A", None, "#1", 1), ("ann", "B", None, "#1", 2)]


BASKETS = "oats,figs,rice\nfigs,salt\nrice\n"
BOUGHT = ["figs", "figs", "oats", "rice", "rice", "salt"]


def bought(path, **options):
    return sorted(line[1] for line in read(path, columns="baskets=rows", **options).lines)


@pytest.mark.parametrize("title", ["Weekly report", "Groceries,,", "Baskets\nExported,2024-01-31", "0,1,2"])
def test_a_title_above_baskets_is_no_basket(tmp_path, title):
    assert bought(write(tmp_path, f"{title}\n\n{BASKETS}")) == BOUGHT
    unclear = write(tmp_path, f"{title}\n{BASKETS}")
    message = refusal(unclear, columns="baskets=rows")
    assert "line 1: " in message and "may be a title: delete it" in message
    assert bought(unclear, skip_bad=True) == BOUGHT


@pytest.mark.parametrize("movie", ["salt", "A17", "42"])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_the_first_basket_may_have_one_movie(tmp_path, movie, gap):
    assert bought(write(tmp_path, f"{movie}\n{gap}{BASKETS}")) == sorted([movie, *BOUGHT])


def test_remarks_among_baskets_are_no_baskets(tmp_path):
    assert bought(write(tmp_path, f"```csv\n{BASKETS}# end of May\n```\n")) == BOUGHT


def test_most_baskets_may_have_one_movie_of_several_words(tmp_path):
    assert bought(write(tmp_path, "oat milk,figs\noat milk\noat milk\n")) == ["figs", *["oat milk"] * 3]
    assert bought(write(tmp_path, "1 2 3\n2\n3\n")) == ["1", "2", "2", "3", "3"]


@pytest.mark.parametrize("sku", ["007", "+7", "-7", "1e3", "7.5", "9" * 20, "70"])
def test_a_late_key_keeps_its_spelling_in_a_column_of_integers(tmp_path, monkeypatch, sku):
    monkeypatch.setattr("cfsql.ingest.formats.text._PIECE", 3000)
    text = "order_id,customer,sku,status\n5,ann,7,paid\n" + "5,ann,7,\n" * 600 + f"5,ann,{sku},\n"
    lines = read(write(tmp_path, text), where="status=paid").lines
    assert lines == [("ann", "7", None, "5", 1)] * 601 + [("ann", sku, None, "5", 1)]
