"""The programs that can be read-only, and the options with which they are.

An option is left out if it writes, runs another program, follows links while recursing, takes the names of
files from a file, or never ends.
"""

import re
from collections.abc import Callable, Sequence

from fq.policy.readonly.options import Accesses, NotReadOnly, Options
from fq.policy.readonly.scripts import read_awk, read_jq, read_sed
from fq.policy.readonly.searches import read_diff, read_find, read_grep, read_ripgrep


def _table(listings: dict[str, str]) -> dict[str, Options]:
    return {name: Options(listing) for names, listing in listings.items() for name in names.split()}


_READ_FILES = _table(
    {
        "cat": "-AbeEnstTuv --number --number-nonblank --show-all --show-ends --show-tabs --squeeze-blank",
        "head tail": "-# -qvz -nc= --lines= --bytes= --quiet --verbose",
        "wc": "-clLmw --bytes --chars --lines --words --max-line-length",
        "nl": "-p -bdfhilnsvw=",
        "tac rev": "",
        "cut": "-nsz -bcdf= --delimiter= --fields= --characters= --complement --output-delimiter=",
        "sort": "-bcCdfghiMnrRsuVz -kt= --reverse --unique --numeric-sort --key= --field-separator=",
        "uniq": "-cdDiuz -fsw= --count --repeated --unique --ignore-case",
        "comm": "-123",
        "cmp": "-bls -n=",
        "paste": "-sz -d=",
        "join": "-i -12aejotv=",
        "column": "-tx -cos=",
        "fold": "-bs -w=",
        "expand": "-i -t=",
        "od": "-abcdfilosvx -AjNt=",
        "hexdump": "-bcCdovx -ns=",
        "xxd": "-p -cgls=",
        "strings": "-a -nt=",
        "file": "-bhiIL --brief --mime --mime-type --mime-encoding",
        "md5sum sha1sum sha256sum sha512sum b2sum cksum": "-bt --tag",
        "shasum": "-bt -a=",
    }
)
_WRITE_A_SECOND_OPERAND = {"uniq", "xxd"}
_LIST_FILES = _table(
    {
        "ls": "-1aAbBcCdfFgGhiklmnopqQrRsStuUvxX -I= --all --almost-all --color=? --classify --directory "
        "--full-time --group-directories-first --human-readable --ignore= --recursive --reverse --sort= "
        "--time-style=",
        "tree": "-aCdDfFghinpqrstuv -ILP= --dirsfirst --du --gitignore --noreport --prune",
        "stat": "-Lt -cf= --format= --printf=",
        "du": "-abchkmsSx -d= --max-depth= --apparent-size --summarize --human-readable --exclude=",
        "df": "-ahHiklPT",
        "realpath readlink": "-efmnqs",
    }
)
_READ_NO_FILES = _table(
    {
        "basename": "-az -s=",
        "dirname true false whoami nproc arch uptime": "",
        "pwd": "-LP",
        "tr": "-cCdst",
        "seq": "-w -s=",
        "id": "-gGnru",
        "uname": "-aimnoprsv",
        "free": "-bghkmt",
        "which type": "-a",
    }
)
# Not go, cargo, npm or the like: a project's files choose which program answers for them.
_TELL_THEIR_VERSION = re.compile(r"python[\d.]*|node|ruby|perl|gcc|g\+\+|clang|make|cmake|bash|zsh|git|rg|jq|uv")
_TESTS = {"-d", "-e", "-f", "-h", "-L", "-r", "-s", "-w", "-x"}


def _read_printf(arguments: Sequence[str]) -> Accesses:
    # `-v` and `%n` assign to a variable, whose subscript can run a command.
    if not arguments or arguments[0].startswith("-") or "%" in re.sub(r"%[-\d.]*[sdf%]", "", arguments[0]):
        raise NotReadOnly("with this format")
    return Accesses()


def _only(pattern: str) -> Callable[[Sequence[str]], Accesses]:
    def read(arguments: Sequence[str]) -> Accesses:
        if not re.fullmatch(pattern, "".join(f"{text}\0" for text in arguments)):
            raise NotReadOnly("with these arguments")
        return Accesses()

    return read


def _read_test(arguments: Sequence[str]) -> Accesses:
    if len(arguments) != 2 or arguments[0] not in _TESTS:
        raise NotReadOnly("with this condition")
    return Accesses(listed=arguments[1:])


_SPECIAL: dict[str, Callable[[Sequence[str]], Accesses]] = {
    "awk": read_awk,
    "command": _only(r"-[vV]\0(?:\w[\w.+-]*\0)+"),
    "date": _only(r"(?:(?:-u|-R|--utc|-I\w*|\+[^\0]*)\0)*"),
    "diff": read_diff,
    "echo": lambda arguments: Accesses(),
    "egrep": read_grep,
    "fgrep": read_grep,
    "find": read_find,
    "grep": read_grep,
    "hostname": _only(""),
    "jq": read_jq,
    "printf": _read_printf,
    "rg": read_ripgrep,
    "sed": read_sed,
    "test": _read_test,
}
READERS = frozenset({*_READ_FILES, *_LIST_FILES, *_READ_NO_FILES, *_SPECIAL})


def reading(name: str, arguments: Sequence[str]) -> Accesses:
    """What the command looks at. Raises NotReadOnly if it may do more than look."""
    if list(arguments) == ["--version"] and _TELL_THEIR_VERSION.fullmatch(name):
        return Accesses()
    if name in _SPECIAL:
        return _SPECIAL[name](arguments)
    if name in _READ_FILES:
        found = _READ_FILES[name].read(arguments)
        files = found.operands + found.late
        if name in _WRITE_A_SECOND_OPERAND and len(files) > 1:
            raise NotReadOnly("with a file to write")
        return Accesses(files=files)
    if name in _LIST_FILES:
        found = _LIST_FILES[name].read(arguments)
        formats = [text for text in found.values("-f") if text]  # GNU stat takes this for a path
        return Accesses(listed=(found.operands or ["."]) + found.late + formats)
    if name in _READ_NO_FILES:
        _READ_NO_FILES[name].read(arguments)
        return Accesses()
    raise NotReadOnly("")
