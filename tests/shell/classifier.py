"""Running `_fq_classify` over many lines. The lines are data: none is executed."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import fq.shell

ZSH = shutil.which("zsh") or "zsh"
PLUGIN = Path(fq.shell.__file__).with_name("fq.plugin.zsh")
# Written and labelled by a model. Absent on purpose: brew, cargo, kubectl, convert and others.
HARD_LINES = Path(__file__).with_name("hard_lines.tsv")
HARD_PROGRAMS = (  # noqa: SIM905
    "awk cat chmod cp curl cut date df diff docker du file find git go grep head id install kill less ln "
    "ls make man mkdir more mv node npm open ping pip ps python rm sed sleep sort split ssh sudo tail tar "
    "test top touch vim watch which who write yes"
).split()

SCRIPT = """
zmodload zsh/datetime
source $1
eval $3
for line in "${(@0)$(<$2)}"; do
  start=$EPOCHREALTIME
  _fq_classify "$line"
  print $REPLY $(( (EPOCHREALTIME - start) * 1000 ))
done
"""


class Verdict(NamedTuple):
    path: str
    milliseconds: float


def read_lines(file):
    return [tuple(row.split("\t", 2)) for row in file.read_text().split("\n") if row]


def classify(lines, folder, programs=HARD_PROGRAMS, setup="", locale="C.UTF-8"):
    """Classify in an empty directory, with only empty stand-ins for `programs` on the PATH."""
    for name in ("bin", "work"):
        (folder / name).mkdir(exist_ok=True)
    for program in programs:
        (folder / "bin" / program).touch(0o755)
    (folder / "lines").write_text("\0".join(lines))
    done = subprocess.run(
        [ZSH, "-fc", SCRIPT, "zsh", PLUGIN, folder / "lines", setup],
        env={"PATH": str(folder / "bin"), "HOME": str(folder), "LANG": locale},
        cwd=folder / "work",
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return [Verdict(path, float(time)) for path, time in map(str.split, done.stdout.splitlines())]
