"""Whether an analysis tells made-up incidents' cause and effect in order, and keeps calm on the same days without.

    python -m bench.incidents [FIRST_SEED [LAST_SEED]]

The last ten of every thirty seeds have kinds of incident of their own. Other seeds give other days.
"""

import sys
import tempfile
from pathlib import Path

from bench.harness import header, row
from bench.made_up_incidents import KINDS, MINUTE, UNSEEN_KINDS, Day
from bench.measured import findings_in
from fq.data.figures import unix

FIRST_FINDINGS = 5


def findings_on(day):
    with tempfile.TemporaryDirectory(prefix="fq-bench-") as folder:
        day.write(Path(folder))
        return findings_in(Path(folder).iterdir())


def place(findings, words, time, slack, taken=0):
    """Of the first finding that starts at about that time and has the words in its title or description."""
    for index, finding in enumerate(findings[:FIRST_FINDINGS], 1):
        is_named = words.lower() in f"{finding.title} {finding.description}".lower()
        if index != taken and is_named and finding.start and abs(unix(finding.start) - time) <= slack:
            return index
    return 0


def main(first=0, last=29):
    told = alarms = 0
    header("Seed", "Incident", "Hours", "Place of the cause", "Of the effect", "High or critical without it")
    for seed in range(first, last + 1):
        kinds = KINDS if seed % 30 < 20 else UNSEEN_KINDS
        name, kind = list(kinds.items())[seed % len(kinds)]
        day = Day(seed, kind, has_incident=True)
        findings, slack = findings_on(day), max(3 * MINUTE, day.length / 200)
        cause = place(findings, kind.cause_words, day.cause_time, slack)
        effect = place(findings, kind.effect_words, day.effect_time, slack, taken=cause)
        false = sum(f.severity in ("high", "critical") for f in findings_on(Day(seed, kind, has_incident=False)))
        told, alarms = told + (0 < cause < effect), alarms + false
        row(seed, name, day.length // 3600, cause or "missed", effect or "missed", false)
    print(f"\nTold in order: {told} of {last + 1 - first}. High or critical findings on the quiet days: {alarms}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
