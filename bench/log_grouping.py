"""Grouping accuracy on logs whose true groups are known, such as Loghub's.

    python bench/log_grouping.py FOLDER

FOLDER holds NAME.log and NAME.log_structured.csv, whose EventId is each line's true group. A line counts as
right only if its whole group is.
"""

import csv
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from fq.data.database import connect
from fq.data.load.files import load
from fq.data.table import quote


def groups(labels):
    members = defaultdict(list)
    for line, label in enumerate(labels):
        members[label].append(line)
    return {tuple(lines) for lines in members.values()}


def main(folder):
    print("| Log | Grouping accuracy | Lines with a time |\n|---|---|---|")
    scores = []
    for log in sorted(Path(folder).glob("*.log")):
        with open(f"{log}_structured.csv", newline="") as file:
            truth = [row["EventId"] for row in csv.DictReader(file)]
        with connect() as connection:
            [table] = load(connection, [log])
            # A line that continues an entry is in that entry's group.
            rows = connection.sql(
                f"SELECT template_id, ts IS NOT NULL FROM range(1, {len(truth) + 1}) AS lines(line) "
                f"ASOF LEFT JOIN {quote(table.name)} ON line >= line_number ORDER BY line"
            ).fetchall()
        scores.append(sum(map(len, groups(truth) & groups(row[0] for row in rows))) / len(truth))
        print(f"| {log.stem} | {scores[-1]:.3f} | {sum(row[1] for row in rows) / len(rows):.0%} |")
    print(f"| Mean | {statistics.mean(scores):.3f} | |")


if __name__ == "__main__":
    main(sys.argv[1])
