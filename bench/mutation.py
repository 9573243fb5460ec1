"""Whether the tests can fail: cosmic-ray's mutants, against the tests that run in one process.

Run: python -m bench.mutation [AREA]... It needs `pip install cosmic-ray`, and works on a copy of the code.
"""

import argparse
import importlib
import os
import random
import resource
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pytest
from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator, operator_names

from bench.mutation_areas import AREAS, Area

ROOT = Path(__file__).parents[1]
MEMORY_BYTES = 3 << 30
_OURS = ("fq", "tests", "bench", "conftest", "__main__")


class Mutant(NamedTuple):
    file: str
    line: int
    operator: str
    occurrence: int


def mutants_of(copy: Path, file: str, chance: random.Random) -> Iterator[Mutant]:
    """One for each place, or the eleven ways to break one `+` would outweigh the conditions."""
    nodes = [*ast_nodes(get_ast((copy / file).read_text()))]
    places: dict[object, list[Mutant]] = {}
    for name in operator_names():
        operator = get_operator(name)
        if operator.arguments() or (name.endswith(("_Is", "_IsNot")) and "_Is" not in name.rpartition("_")[0]):
            continue
        found = [(node, place) for node in nodes for place in operator().mutation_positions(node)]
        for occurrence, (node, place) in enumerate(found):
            if not _has_no_behaviour(node, name):
                places.setdefault(place, []).append(Mutant(file, place[0][0], name, occurrence))
    return (chance.choice(choices) for choices in places.values())


def _has_no_behaviour(node: Any, operator: str) -> bool:
    """Annotations, and the options of caches and dataclasses."""
    if "RemoveDecorator" in operator:
        return "cache" in node.get_code()
    while node.parent:
        before = node.get_previous_sibling()
        is_annotation = (node.parent.type in ("annassign", "tfpdef") and before == ":") or before == "->"
        if is_annotation or node.type == "decorator":
            return True
        node = node.parent
    return False


class InProcess:
    """A pytest plugin that leaves out tests that start a service or run commands, and those on Redis."""

    @staticmethod
    def pytest_collection_modifyitems(items: list[Any]) -> None:
        outside = {"fq", "zygote", "scratch"}
        items[:] = [item for item in items if not outside & {*item.fixturenames} and "redis" not in item.name]


def passes(tests: list[str], copy: Path, seconds: float, *, first: bool = False) -> bool:
    """In a fork, which has the libraries loaded already. The first run lists them."""
    if not (child := os.fork()):
        status = 1
        try:
            os.setsid()
            signal.alarm(int(seconds))
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
            os.chdir(copy)
            os.environ["HOME"] = str(copy)
            sys.path.insert(0, str(copy))
            sys.dont_write_bytecode = not first
            for name in [name for name in sys.modules if name.partition(".")[0] in _OURS[:3]]:
                del sys.modules[name]
            log = os.open(copy / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(log, 1), os.dup2(log, 2)
            options = ["-xq", "--tb=line", "-pno:cacheprovider", "-pno:xdist", "--timeout=0", f"--basetemp={copy}/tmp"]
            status = pytest.main([*options, *tests], plugins=[InProcess])
            if first:
                (copy / "modules").write_text("\n".join(sys.modules))
            sys.stdout.flush()
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


def run_area(name: str, area: Area, copy: Path, options: argparse.Namespace) -> float:
    chance = random.Random(options.seed)
    files = sorted({str(path.relative_to(copy)) for glob in area.files for path in copy.glob(glob)} - {*area.without})
    every = [mutant for file in files if options.only in file for mutant in mutants_of(copy, file, chance)]
    sample = sorted(chance.sample(every, min(options.sample, len(every))))
    began = time.monotonic()
    if not passes(area.tests, copy, 600, first=True):
        raise SystemExit(f"The tests of {name} fail with no mutant:\n{(copy / 'log').read_text()}")
    seconds = 10 + 4 * (time.monotonic() - began)
    for module in (copy / "modules").read_text().split():
        with suppress(Exception):
            if module.partition(".")[0] not in _OURS:
                importlib.import_module(module)
    survived = 0
    for mutant in sample:
        path, source = copy / mutant.file, (copy / mutant.file).read_text()
        changed = mutate_code(source, get_operator(mutant.operator)(), mutant.occurrence)
        path.write_text(changed)
        for compiled in path.parent.glob(f"__pycache__/{path.stem}.*"):
            compiled.unlink()
        if passes(area.tests, copy, seconds):
            survived += 1
            print(f"survived {mutant.file}:{mutant.line}: {changed.splitlines()[mutant.line - 1].strip()}", flush=True)
        path.write_text(source)
    killed = len(sample) - survived
    print(f"{name}: {killed} of {len(sample)} killed ({killed / len(sample):.0%}), sampled from {len(every)}")
    return killed / len(sample)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", metavar="AREA", help=", ".join(AREAS))
    parser.add_argument("--sample", type=int, default=100, help="mutants for each area")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="TEXT", help="only the files whose path holds this")
    options = parser.parse_args()
    if unknown := {*options.areas} - {*AREAS}:
        parser.error(f"no area {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve()
        for part in _OURS[:3]:
            shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        shares = [run_area(name, AREAS[name], copy, options) for name in options.areas or AREAS]
    raise SystemExit(min(shares) < 0.85)


if __name__ == "__main__":
    main()
