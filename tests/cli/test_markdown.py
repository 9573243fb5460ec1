import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.cli.terminal.markdown import render
from fq.cli.theme import Theme


def shown(text):
    return "\n".join(render(text, Theme(), 400))


CODE = r"""pkg/__init__.py
__main__ and __name__
*.pyc and *.pyo
**/*.pyc and **/*.pyo
src/**/*.py or tests/**/*.py
2*w*h
2**n + 3**m
x ** 2 ** y
f(*args, **kwargs) and g(**more)
char *a, *b, **c;
match *test* or _private_
C:\Users\*.txt \[a\] \\server\share
&amp; &lt;b&gt; List<int> <br>
handlers[name](event) and [a](b)
[id]: https://example.com
~/a and ~/b, ~~x~~
>>> 1 + 1
>= 3.11""".splitlines()


@pytest.mark.parametrize("text", CODE)
def test_what_could_be_code_is_shown_as_written(text):
    assert shown(text) == text and shown(f"- **Note:** {text}").endswith(f"Note: {text}")


@given(st.lists(st.sampled_from(CODE), min_size=2, max_size=4))
def test_and_so_is_any_sentence_of_such_parts(parts):
    assert shown(text := "See " + ", then ".join(parts)) == text


def test_markup_is_still_read():
    text = "**Bold `a**b`**, **.env**, **`x`**: [docs](https://a.b/c)\n\n> quoted\n\n| a | b |\n|-|-|\n| `x || y` | z |"
    lines = [" ".join(line.split()) for line in shown(text).split("\n")]
    assert lines[0] == "Bold a**b, .env, x: docs (https://a.b/c)" and "▌ quoted" in lines and "x || y z" in lines


def test_a_list_keeps_its_numbers():
    assert shown("200. ok\n201. made\n404. gone\n     1. inner\n500. bad").split()[::2] == [
        "200",
        "201",
        "404",
        "1",
        "500",
    ]
