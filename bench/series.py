"""F1 on labelled metric series, such as those of the Numenta Anomaly Benchmark.

    python -m bench.series FOLDER

FOLDER/windows.json maps each CSV file's path to its anomaly windows, as NAB's combined_windows.json does. A window is
found if a finding starts in it. Any other finding is a false alarm, gaps and duplicates aside.
"""

import json
import sys
from pathlib import Path

from bench.harness import header, row
from bench.measured import findings_in
from fq.data.figures import unix


def score(path, windows):
    """The windows found, all the windows, and the false alarms."""
    spans = [(unix(start), unix(end)) for start, end in windows]
    starts = [unix(f.start) if f.start else 0 for f in findings_in([path]) if f.kind not in ("gap", "duplicates")]
    found = sum(any(first <= start <= last for start in starts) for first, last in spans)
    return found, len(spans), sum(not any(first <= start <= last for first, last in spans) for start in starts)


def main(folder):
    labels = json.loads((folder / "windows.json").read_text())
    scores = [score(folder / name, windows) for name, windows in labels.items()]
    header("Series", "Found", "Windows", "False alarms", "F1")
    for name, part in (("All", scores), ("Every other one", scores[::2]), ("The rest", scores[1::2])):
        found, windows, false = map(sum, zip(*part, strict=True))
        row(f"{name} ({len(part)})", found, windows, false, f"{2 * found / (found + windows + false):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
