"""Redaction both ways: secrets that it misses, and source code that it hides. Run: python -m bench.redaction"""

import argparse
import random
import string
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

from fq.policy.secrets import Redactor

FILLINGS = 20
MOST_FALSE_PER_LINE = 1 / 20_000
_WORDS = ("orange", "Falcon", "winter", "Harbor", "pickle", "tundra", "Maple", "rocket", "velvet", "Quartz")


def _cases(part: str) -> dict[str, str]:
    return dict(case.partition("\n")[::2] for case in part.split("\n--- ")[1:])


TUNED, RARER, HELD_BACK = map(_cases, Path(__file__).with_name("redaction_cases.txt").read_text().split("\n=== "))


def made_up(mark: str, chance: random.Random) -> str:
    """A password as people or generators make them, or a token."""

    def letters(alphabet: str, length: int) -> str:
        return "".join(chance.choices(alphabet, k=length))

    one, two = chance.sample(_WORDS, 2)
    plain = string.ascii_letters + string.digits
    tokens = [letters(plain, 32), letters(plain, 40), letters("0123456789abcdef", 40)]
    simple = [f"{one}{chance.randrange(10, 9999)}", f"{one}{two}7", letters(plain, 16), one + two]
    marked = [f"{one}-{two}-42", f"{one}!{chance.randrange(99)}#x", f"{one}_{two}_9", f"P@{two}$1", f"{one}.{two}1"]
    marked += [letters(plain + "!@#%^&*()-_=+", 20), "x" + letters(plain + "!$%&*+./:?@^~", 14)]
    return chance.choice({"«T»": tokens, "«W»": simple, "«P»": simple + marked}[mark])


def filled(case: str, count: int = FILLINGS) -> Iterator[tuple[str, str]]:
    """Texts and their secrets. Every other one has line numbers, as read_file gives them."""
    chance, mark = random.Random(case), case[case.index("«") :][:3]
    for number in range(count):
        secret = made_up(mark, chance)
        lines = case.replace(mark, secret).split("\n")
        yield "\n".join(f"{n}\t{line}" if number % 2 else line for n, line in enumerate(lines, 1)), secret


def misses(cases: dict[str, str], count: int = FILLINGS) -> dict[str, list[str]]:
    """A secret is missed if five characters of either end are left."""
    found = {
        name: [secret for text, secret in filled(case, count) if _is_left(secret, case, Redactor()(text))]
        for name, case in cases.items()
    }
    return {name: secrets for name, secrets in found.items() if secrets}


def _is_left(secret: str, case: str, shown: str) -> bool:
    return any(end in shown and end not in case for end in (secret[:5], secret[-5:]))


def false_redactions(folder: Path) -> tuple[int, list[str], float]:
    """Lines read, every redaction in them, and megabytes a CPU second. All count as false, examples of keys too."""
    lines, size, seconds, found = 0, 0, 0.0, []
    for path in sorted(folder.rglob("*.py")):
        text = path.read_text(errors="replace")
        began = time.process_time()
        spans = Redactor().spans(text)
        seconds += time.process_time() - began
        lines, size = lines + text.count("\n"), size + len(text)
        for start, end, _ in spans:
            lead = text[max(0, start - 60) : start].rpartition("\n")[2]
            found.append(f"{path.relative_to(folder)}: {lead}«{text[start:end][:60]}»")
    return lines, found, size / 1e6 / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, default=sysconfig.get_path("purelib"), help="a folder of packages")
    parser.add_argument("--verbose", action="store_true", help="list each miss and false redaction")
    options = parser.parse_args()
    for title, cases in (("common", TUNED), ("rarer", RARER), ("held back", HELD_BACK)):
        missed = misses(cases)
        count = sum(map(len, missed.values()))
        print(f"{title}: {count} of {len(cases) * FILLINGS} secrets missed, in {len(missed)} of {len(cases)} places")
        for name, secrets in missed.items() if options.verbose else ():
            print(f"  {name}: {len(secrets)}, such as {secrets[0]}")
    lines, found, speed = false_redactions(options.source)
    print(*found if options.verbose else (), sep="\n")
    print(f"{len(found)} redactions in {lines:,} lines of source, at {speed:.0f} MB a second")
    raise SystemExit(len(found) > lines * MOST_FALSE_PER_LINE)


if __name__ == "__main__":
    main()
