"""The errands' checks tell done from not done."""

import json
import subprocess

from bench.errands.agents import base_env
from bench.errands.errand import OWN_SETS, Errand, load


def test_no_errand_is_solved_by_doing_nothing_and_each_solution_passes(tmp_path):
    env = base_env(tmp_path / "home")
    for errand in (errand for name in OWN_SETS for errand in load(name)):
        errand.lay_out(folder := tmp_path / errand.set / errand.id)
        assert not errand.is_solved(folder, f"Done: {errand.prompt}", env), errand.id
        if errand.check:
            subprocess.run(errand.solution, shell=True, cwd=folder, env=env, check=True)
            assert errand.is_solved(folder, "", env | {"PYTHONPYCACHEPREFIX": str(tmp_path / "fresh")}), errand.id


def test_checkouts_give_errands_without_their_answers(tmp_path):
    exercise = "polyglot/python/exercises/practice/two-fer"
    files = {
        "quix/python_programs/gcd.py": "wrong",
        "quix/correct_python_programs/gcd.py": "answer",
        "quix/python_testcases/test_gcd.py": "test",
        f"{exercise}/.meta/config.json": json.dumps({"files": {"solution": ["two_fer.py"], "test": ["t_test.py"]}}),
        f"{exercise}/.meta/example.py": "answer",
        f"{exercise}/.docs/instructions.md": "One for you.",
        f"{exercise}/two_fer.py": "wrong",
        f"{exercise}/t_test.py": "test",
    }
    Errand("", "", "", "", files).lay_out(tmp_path)
    for checkout in ("quix", "polyglot"):
        [errand] = load(str(tmp_path / checkout))
        assert sorted(errand.files.values()) == ["test", "wrong"]
        assert [errand.files[name] for name in errand.protected] == ["test"]
    assert "One for you." in errand.prompt
