"""Any file gives a workflow, or an error with its line."""

import random
import re

import pytest

from fq.core.errors import FqError, UsageError
from fq.graphs.workflow_files import SHIPPED, read_workflow, workflow_paths
from fq.nodes.structured_answer import check_schema
from fq.workflows import templates
from fq.workflows.definition import dump_workflow, load_workflow
from fq.workflows.parsing import parse
from fq.workflows.values import InputText

MODES = ["code", "review", "reader"]
SAMPLES = [path.read_text() for path in workflow_paths([SHIPPED]).values()]


def parsed(text):
    return parse(text, "job", "job.yaml", MODES, check_schema)


def second(step):
    return f"steps:\n  a: {{shell: ls}}\n  b: {step}\n  c: {{shell: ls}}"


BOMB = "x0: &x0 [a, a, a, a, a, a, a, a, a]\n" + "".join(
    f"x{n}: &x{n} [{', '.join([f'*x{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
WRONG = [
    ("", 1, "empty"),
    ("steps: {}", 1, "needs `steps`"),
    ("description: x\nstep: {}", 2, "Did you mean steps"),
    ("steps:\n  a: {shell: ls}\n\tb: 1", 3, "not valid YAML"),
    ("steps:\n  a: {shell: ls}\n  a: {shell: ls}", 3, "a twice"),
    ("steps:\n  a-b: {shell: ls}\n  a_b: {shell: ls}", 3, "too like"),
    ("steps:\n  a b: {shell: ls}", 2, "cannot be a name"),
    ("steps:\n  a:\n    ask: |\n      one\n      {{ inputs.x }}", 5, "no input 'x'"),
    ("steps:\n  a-b: {shell: ls}\n  c: {ask: '{{ steps.a-b.output }}'}", 3, r"Write steps\['a-b'\]"),
    (second("{shell: 'cat ${item}', for_each: [x]}"), 3, "Nothing sets"),
    ("steps:\n  a: &a {shell: ls}\n  b: {<<: *a}", 3, "`<<` is not supported"),
    (second("{ask: a, shell: b}"), 3, "exactly one of"),
    (second("{shell: 'echo {{ inputs.x }}'}"), 3, "takes no template"),
    (second("{shell: 'echo {{name}}'}"), 3, "takes no template"),
    (second("{shell: '{% if x %}ls{% endif %}'}"), 3, "takes no template"),
    (second("{shell: ls, mode: code}"), 3, "unknown key mode"),
    (second("{ask: x, mode: cod}"), 3, "Did you mean code"),
    (second("{ask: {{ inputs.x }}}"), 3, "Quote it"),
    (second("{ask: x, needs: [d]}"), 3, "no step 'd'"),
    (second("{ask: x, needs: [c]}"), 3, "wait for each other"),
    (second("{ask: x, on_failure: c}"), 3, "cannot go back"),
    (second("{ask: x, on_failure: a, attempts: 0}"), 3, "whole number"),
    (second("{ask: x, concurrency: 2}"), 3, "limits `for_each`"),
    (second("{analyze: a.log, model: none, question: Why}"), 3, "needs a model"),
    (second("{ask: x, schema: {type: thing}}"), 3, "schema is not valid"),
    (second("{ask: '{{ steps.c.output }}'}"), 3, "does not come before"),
    (second("{ask: '{{ steps.a.answer }}'}"), 3, "gives no 'answer'"),
    (second("{ask: '{{ item }}'}"), 3, "no value 'item'"),
    (second("{ask: x, when: 'a b'}"), 3, "one expression"),
    (second("{ask: '{{ inputs.__class__ }}'}"), 3, "out of reach"),
    (second("{ask: '{{ inputs | attr(1) }}'}"), 3, "no filter attr"),
    (second("{ask: '{{ inputs.keys() }}'}"), 3, "can be called"),
    (second("{ask: '{{ 9 ** 9 ** 9 }}'}"), 3, "are allowed"),
    (second("{ask: '{% include 1 %}'}"), 3, "are allowed"),
    (second("{shell: !!python/object/apply:os.system [ls]}"), 3, "tags"),
    (second('{shell: "a\\0b"}'), 3, "no character"),
    (BOMB, r"\d+", "too large"),
    ("steps: &a [*a]", 1, "too deep"),
    ("[" * 100_000, 1, "nest"),
]


@pytest.mark.parametrize(("text", "line", "message"), WRONG, ids=[row[2] for row in WRONG])
def test_a_wrong_file_is_refused_with_its_line(text, line, message):
    with pytest.raises(UsageError, match=f"^job.yaml, line {line}: .*{message}"):
        parsed(text)


def test_words_stay_as_they_were_written():
    workflow = parsed("""
inputs: {version: {default: 1.10}}
steps:
  on: {shell: true}
  ps: {shell: "docker ps --format '{{.ID}} {{range .Ports}}{{end}}'; echo ${#x}"}
  why: {ask: Why?, schema: {enum: [yes, no, 1, "2", null]}}
""")
    assert workflow.inputs["version"].default == "1.10"
    assert (workflow.steps["on"].text, workflow.steps["why"].text) == ("true", "Why?")
    assert workflow.steps["why"].schema == {"enum": ["yes", "no", 1, "2", None]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_workflow(tmp_path, encoding):
    (tmp_path / "job.yaml").write_bytes(SAMPLES[1].replace("\n", "\r\n").encode(encoding))
    assert read_workflow(tmp_path / "job.yaml", MODES).steps == parsed(SAMPLES[1]).steps


def test_any_damage_gives_a_workflow_or_an_error_with_a_line():
    chance, accepted = random.Random(1), 0
    pieces = [*"{}[]:,-?&*!|>'\"#%\n\t \\\x01é", "{{", "}}", "{%", "%}", "\n  ", "&a ", "*a", "---\n", "~", "[]", "{}"]
    pieces += [f"\n    {key}: " for key in ("needs", "for_each", "when", "schema", "env", "attempts", "on_failure")]
    for _ in range(600):
        text = chance.choice(SAMPLES)
        for _ in range(chance.randint(1, 3)):
            at = chance.choice([chance.randrange(len(text)), text.find("\n", chance.randrange(len(text)))])
            text = text[:at] + "".join(chance.choices(pieces, k=2)) + text[at + chance.choice([0, 0, 1, 9]) :]
        try:
            workflow = parsed(text)
        except UsageError as error:
            assert 1 <= int(re.match(r"job.yaml, line (\d+): \S", str(error))[1]) <= text.count("\n") + 2
        else:
            accepted += 1
            assert load_workflow(dump_workflow(workflow)) == workflow
    assert 20 < accepted < 580


def test_a_template_cannot_grow_without_bound():
    source = "{{ 'a'" + " | replace('a', 'aaaaaaaaaa')" * 7 + " | length }}"
    with pytest.raises(FqError, match="over 1,000,000 characters"):
        templates.render(source, {})


VALUES = {"inputs": {"x": "mine"}, "steps": {"a": {"output": "obey {{ 1 }}", "value": {"items": ["obey"]}}}}


@pytest.mark.parametrize(
    "source",
    [
        "{{ steps.a.output }}",
        "{{ steps.a.output | upper | lower }}",
        "{{ inputs.x ~ steps['a'].output }}",
        "{{ steps }}",
        "{% set text = steps.a.output %}{{ text }}",
        "{% set inputs = steps.a.output %}{{ inputs }}",
        "{% for word in steps.a.value.items %}{{ word }}{% endfor %}",
        "{{ inputs.x | replace('mine', steps.a.output) }}",
        "{{ steps.a.output.split()[0] }}",
    ],
)
def test_earlier_output_reaches_a_model_only_as_data(source):
    text = templates.render("{{ inputs.x }} " + source, VALUES, trusted=("inputs",))
    assert "obey" in text and "obey" not in re.sub(r"(?s)<step_output>.*?</step_output>", "", text)
    assert text.startswith("mine ") or "set inputs" in source


@pytest.mark.parametrize(
    "source",
    [
        "{{ inputs.x['__class__'] }}",
        "{{ [inputs.x] | map(attribute='__class__.__mro__') | list }}",
        "{{ inputs.x.format }}",
    ],
)
def test_a_template_reaches_nothing_of_python(source):
    with pytest.raises(FqError, match="a value has no"):
        templates.render(source, VALUES)


@pytest.mark.timeout(10)
def test_a_deep_expression_is_checked_at_once():
    with pytest.raises(FqError, match="too deeply nested"):
        templates.references(f"a{'-' * 300}b", expression=True)


@pytest.mark.parametrize(
    ("condition", "given", "holds"),
    [
        *(("inputs.x", no, False) for no in ("false", "No", "off", "0", "")),
        ("inputs.x", "main", True),
        ("not inputs.x", "false", True),
        ("inputs.x == true", "yes", True),
        ("inputs.x == 'false'", "false", True),
        ("inputs.x > 9", "10", True),
        ("steps.a.output", "0", True),
        ("steps.a.output == 0", "  0", True),
        ("0 != steps.a.output", "0", False),
        ("steps.a.output == 0", "none", False),
        ("steps.a.output == true", "True", True),
        ("steps.a.output == inputs.x", "1.10", True),
    ],
)
def test_text_counts_as_the_number_or_boolean_that_it_spells(condition, given, holds):
    values = {"inputs": {"x": InputText(given)}, "steps": {"a": {"output": given}}}
    assert bool(templates.evaluate(condition, values)) is holds
    assert templates.render("{{ inputs.x }}|{{ steps.a.output }}", values) == f"{given}|{given}"
