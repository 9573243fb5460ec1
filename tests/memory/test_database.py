import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.memory.database import GLOBAL, MemoryDatabase
from fq.memory.recall import recall


@pytest.fixture
def memory(tmp_path):
    return MemoryDatabase(tmp_path / "memory.db")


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
def test_a_fact_is_found_in_any_script_and_with_any_punctuation(memory, fact, query):
    memory.add_fact("p", "note", "something unrelated")
    memory.add_fact("p", "note", fact)
    assert [entry.text for entry in memory.search("p", query, 5, turns=False)] == [fact]


@given(st.text(), st.text())
def test_no_text_is_taken_for_query_syntax(tmp_path_factory, stored, query):
    memory = MemoryDatabase(tmp_path_factory.getbasetemp() / "any-text.db")
    memory.add_turn("p", "s", "run", stored)
    assert {entry.session for entry in memory.search("p", query + stored, 5, turns=True, loose=True)} <= {"s"}


def test_projects_are_apart_and_a_repeat_merges(memory):
    first = memory.add_fact("one", "project", "The port is 8080.")
    assert memory.add_fact("one", "project", "the  port is 8080") == first
    memory.add_fact(GLOBAL, "preference", "Likes short answers")
    memory.add_turn("one", "s", "run", "which port? 8080")
    assert [line[11:] for line in recall(memory, "two", "t", "which port?", 5)] == ["preference: Likes short answers"]
    assert len(recall(memory, "one", "t", "which port?", 5)) == 3
    assert len(recall(memory, "one", "s", "which port?", 5)) == 2


def test_an_old_rare_match_beats_many_new_common_ones(memory):
    memory.add_turn("p", "s", "old", "the zeppelin build failed")
    for number in range(400):
        memory.add_turn("p", "s", str(number), f"the build failed {number}")
    assert "zeppelin" in memory.search("p", "zeppelin build failed", 1, turns=True)[0].text
