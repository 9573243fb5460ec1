"""How well and how fast the zsh plugin tells commands from requests, and what it adds to shell start.

Usage: python bench/classify.py [FOLDER] [--errors]

FOLDER holds lines.tsv (label, source and line, tab-separated) and installed.txt (the programs to treat as
installed). The project's own hard lines are always measured. No line is ever executed.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.shell.classifier import HARD_LINES, HARD_PROGRAMS, PLUGIN, ZSH, classify, read_lines

STARTS = 100
TIME_START = """
zmodload zsh/datetime zsh/zle
start=$EPOCHREALTIME; source $1; print $(( (EPOCHREALTIME - start) * 1000 ))
"""


def start_milliseconds() -> float:
    with tempfile.TemporaryDirectory() as home:
        command = [ZSH, "-fic", TIME_START, "zsh", str(PLUGIN)]
        return statistics.median(
            float(subprocess.check_output(command, env={"HOME": home}, start_new_session=True)) for _ in range(STARTS)
        )


def report(rows: list[tuple[str, str, str]], programs: list[str], show_errors: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = classify([line for _, _, line in rows], Path(folder), programs)
    for label, source in sorted({row[:2] for row in rows}, reverse=True):
        group = [(row[2], got) for row, got in zip(rows, results, strict=True) if row[:2] == (label, source)]
        wrong = [line for line, got in group if got.path != label]
        times = statistics.quantiles([got.milliseconds for _, got in group], n=100, method="inclusive")
        kind = "commands diverted" if label == "shell" else "requests missed"
        print(
            f"| {source} | {kind} | {len(wrong)} of {len(group):,} | {len(wrong) / len(group):.2%} "
            f"| {times[49]:.3f} ms | {times[98]:.3f} ms |"
        )
        if show_errors:
            print(*wrong, sep="\n", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--errors", action="store_true", help="list the misjudged lines on stderr")
    options = parser.parse_args()
    print("| Lines | Error | Count | Share | Median | 99th percentile |\n|---|---|---|---|---|---|")
    if options.folder:
        programs = (options.folder / "installed.txt").read_text().split()
        report(read_lines(options.folder / "lines.tsv"), programs, options.errors)
    report(read_lines(HARD_LINES), HARD_PROGRAMS, options.errors)
    print(f"\nSourcing the plugin takes {start_milliseconds():.1f} ms (median of {STARTS} shells).")


if __name__ == "__main__":
    main()
