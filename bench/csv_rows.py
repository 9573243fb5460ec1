"""Row counts of CSV files as people saved them, beside cleaned copies such as Pollock's.

    python bench/csv_rows.py FOLDER

FOLDER holds raw/NAME and clean/NAME. A cleaned copy is UTF-8, with one header row.
"""

import csv
import sys
from pathlib import Path

from fq.data.database import connect
from fq.data.load.files import load


def main(folder):
    print("| File | Rows | In the cleaned copy | Left out |\n|---|---|---|---|")
    for raw in sorted(Path(folder, "raw").iterdir()):
        with connect() as connection, Path(folder, "clean", raw.name).open(newline="", errors="replace") as clean:
            [table] = load(connection, [raw])
            cleaned = sum(any(cell.strip() for cell in row) for row in csv.reader(clean)) - 1
        left_out = ", ".join(f"{rows.count} {rows.reason}" for rows in table.skipped if rows.reason != "blank")
        print(f"| {raw.name[:40]} | {table.rows} | {cleaned} | {left_out} |")


if __name__ == "__main__":
    main(sys.argv[1])
