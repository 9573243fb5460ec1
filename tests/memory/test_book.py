import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.memory.book import GLOBAL, Book
from fq.memory.recall import recall


@pytest.fixture
def book(tmp_path):
    return Book(tmp_path / "memory.db")


@pytest.mark.parametrize(
    ("fact", "query"),
    [
        ("部署使用蓝绿发布", "怎么部署？"),
        ("データベースはPostgreSQLです", "どのデータベース"),
        ("我养了一只猫", "猫"),
        ("We deploy with C++ (not Go)", 'deploying "c++" AND NEAR( *'),
        ("Le café ferme tôt", "CAFE"),
        ("सर्वर मुंबई में है", "सर्वर"),
    ],
)
def test_a_fact_is_found_in_any_script_and_with_any_punctuation(book, fact, query):
    book.add_fact("p", "note", "something unrelated")
    book.add_fact("p", "note", fact)
    assert [entry.text for entry in book.search("p", query, 5, turns=False)] == [fact]


@given(st.text(), st.text())
def test_no_text_is_taken_for_query_syntax(tmp_path_factory, stored, query):
    book = Book(tmp_path_factory.getbasetemp() / "any-text.db")
    book.add_turn("p", "s", "run", stored)
    assert {entry.session for entry in book.search("p", query + stored, 5, turns=True, loose=True)} <= {"s"}


def test_projects_are_apart_and_a_repeat_merges(book):
    first = book.add_fact("one", "project", "The port is 8080.")
    assert book.add_fact("one", "project", "the  port is 8080") == first
    book.add_fact(GLOBAL, "preference", "Likes short answers")
    book.add_turn("one", "s", "run", "which port? 8080")
    assert [line[11:] for line in recall(book, "two", "t", "which port?", 5)] == ["preference: Likes short answers"]
    assert len(recall(book, "one", "t", "which port?", 5)) == 3
    assert len(recall(book, "one", "s", "which port?", 5)) == 2


def test_an_old_rare_match_beats_many_new_common_ones(book):
    book.add_turn("p", "s", "old", "the zeppelin build failed")
    for number in range(400):
        book.add_turn("p", "s", str(number), f"the build failed {number}")
    assert "zeppelin" in book.search("p", "zeppelin build failed", 1, turns=True)[0].text
