from hypothesis import given, settings
from hypothesis import strategies as st

from tests.shell.classifier import HARD_LINES, classify, read_lines


def test_no_hard_command_is_diverted_and_few_requests_are_missed(tmp_path):
    rows = read_lines(HARD_LINES)
    verdicts = classify([line for _, _, line in rows], tmp_path)
    wrong = [row for row, verdict in zip(rows, verdicts, strict=True) if row[0] != verdict.path]
    assert [line for label, _, line in wrong if label == "shell"] == []
    assert len(wrong) <= 0.05 * sum(label == "agent" for label, _, _ in rows)


PIECES = [
    "what",
    "is",
    "the",
    "rm",
    "$(touch ran)",
    "`touch ran`",
    "'",
    '"',
    "[",
    "]",
    "(",
    "*",
    "\\",
    "x[$(touch ran)]",
    "é",
    "日本",
    "\n",
    "?",
]


@settings(max_examples=10)
@given(st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map(" ".join), min_size=50, max_size=100))
def test_any_line_gets_a_path_and_nothing_in_it_runs(tmp_path_factory, lines):
    folder = tmp_path_factory.mktemp("lines")
    verdicts = classify(lines, folder, ["rm"])
    assert len(verdicts) == len(lines) and {verdict.path for verdict in verdicts} <= {"shell", "agent"}
    assert not list(folder.rglob("ran"))
