"""Recognising secret files and values, and keeping them out of what a model reads."""

import fnmatch
import os
import re
from collections.abc import Iterator, Mapping, Sequence

SECRET_NAMES = tuple(
    """
    .env .env.* .env-* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .s3cfg
    .git-credentials .vault-token .credentials.json credentials.json credentials.toml client_secret*.json
    service-account*.json secrets.json secrets.yaml secrets.yml secrets.toml *.tfstate *.tfstate.backup
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
    kubeconfig .bash_history .zsh_history
    """.split()  # noqa: SIM905
)
SECRET_FOLDERS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store"),
    *(".config/gcloud", ".config/gh", ".local/share/keyrings"),
)
_SECRET_PATHS = (*SECRET_FOLDERS, ".docker/config.json")
_PUBLIC_NAMES = ("*.example", "*.sample", "*.template", "*.dist", "*.pub", "example.env", "sample.env")
_PUBLIC_CERTIFICATES = ("cacert.pem", "ca-bundle.pem", "roots.pem", "fullchain.pem", "chain.pem")


def _any_glob(globs: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)))


_SECRET_NAME = _any_glob(SECRET_NAMES)
_PUBLIC_NAME = _any_glob(_PUBLIC_NAMES + _PUBLIC_CERTIFICATES)
_SECRET_PATH = re.compile(rf"/(?:{'|'.join(map(re.escape, _SECRET_PATHS))})(?:/|$)|^/proc/.*/environ$")

_SECRET_VARIABLE = re.compile(
    r"(?:^|[_-])(?:(?:API|ACCESS|SECRET|PRIVATE)?KEY|(?:AUTH)?TOKEN|SECRET|\w{0,5}PASSWORD|PASSWD|PASSPHRASE"
    r"|PASS|PAT|CREDENTIALS?|MYSQL_PWD|SECRET_KEY_BASE)(?:_?\d+)?$",
    re.IGNORECASE,
)
_NAMES_A_FILE = re.compile(r"~?(?:/[\w.-]+)*/[\w-]*\.[\w.-]+|~?(?:/[a-z_.-]+){2,}")
# Stand-ins such as "postgres" or "not-needed" are also ordinary words in source code.
_ORDINARY_WORDS = re.compile(r"[a-z]{1,11}|[a-z]{1,8}[_-][a-z]{1,8}|sk-no-key-required")
_SHORTEST_SECRET = 8

_MARKER = re.compile(r"\[fq-redacted:[a-z-]+\]")
_KEY_LINE = r"(?:\\[rn]|[\s\"'+,:>#|-]|\d+[:\t-]){1,40}+(?:[A-Za-z0-9+/=]{4,}+|Proc-Type:.*|DEK-Info:.*)"
_KEY_BODY = rf"(?=[\s\S]{{0,200}}?[A-Za-z0-9+/]{{40}})(?:{_KEY_LINE})+"
# Each shape starts with fixed text, which the regular expression engine finds quickly.
_SHAPES = tuple(
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("api-key", r"sk-(?<![\w-]sk-)(?=[\w-]{0,60}\d)(?=[\w-]{0,60}[A-Z]|[a-z0-9-]{0,8}\w{32})[\w-]{24,}"),
        ("api-key", r"gsk_(?<!\wgsk_)[A-Za-z0-9]{40,}"),
        ("api-key", r"xai-(?<!\wxai-)[A-Za-z0-9]{40,}"),
        ("aws-key", r"A(?:KI|SI)A(?<!\w....)(?![A-Z0-9]{9}EXAMPLE)[A-Z0-9]{16}\b"),
        ("github-token", r"gh[pousr]_(?<!\w....)[A-Za-z0-9]{36,}"),
        ("github-token", r"github_pat_\d\w{40,}"),
        ("gitlab-token", r"glpat-[\w-]{20,}"),
        ("google-key", r"AIza(?<![\w+/]....)[\w-]{35}(?![\w-])"),
        ("hugging-face-token", r"hf_(?<!\whf_)[A-Za-z0-9]{34,}"),
        ("npm-token", r"npm_(?<!\wnpm_)[A-Za-z0-9]{36,}"),
        ("pypi-token", r"pypi-AgE[\w-]{50,}"),
        ("slack-token", r"xox[abeprs]-\d[A-Za-z0-9-]{20,}"),
        ("stripe-key", r"sk_live_[A-Za-z0-9]{20,}"),
        ("jwt", r"eyJ(?<![\w-]eyJ)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{20,}"),
        ("private-key", rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----(?P<secret>{_KEY_BODY})"),
    )
)
_URL_PASSWORD = re.compile(r"://[^\s:/@'\"]{0,100}+:(?P<secret>[^\s/@'\"]{1,200}+)@")
_PLACEHOLDER = re.compile(r"[${}<>*\[]|%[s(]|^[A-Z_]+$|^[A-Za-z_-]{1,12}$|^.{1,5}$")

_VALUE = r"""(?P<secret>"[^"]*"|'[^']*'|[^\s'"]+)"""
_ASSIGNMENT = re.compile(rf"(?<![\w-])(?P<name>[\w-]++)={_VALUE}")
_SECRET_ARGUMENTS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"(?i)\s--(?:[a-z]+-)?(?:password|passwd|passphrase|pass|token|secret|api-?key)\s+(?!-){_VALUE}",
        rf"(?i)\b(?:authorization|api-key|[a-z]+-token|cookie):\s*+(?:(?:bearer|basic|token)\s+)?{_VALUE}",
        rf"\b(?:mysql\w*|mariadb)\s[^|;&]{{0,200}}?(?<=\s)-p{_VALUE}",
        rf"\b(?:sshpass|login)\s[^|;&]{{0,200}}?(?<=\s)-p\s*{_VALUE}",
        rf"\bredis-cli\s[^|;&]{{0,200}}?(?<=\s)-a\s+{_VALUE}",
        rf"\bcurl\s[^|;&]{{0,400}}?(?<=\s)(?:-u|--user)[\s=]*+[^\s:]{{1,100}}:{_VALUE}",
        rf"(?i)\b(?:\w{{0,20}}_secret_access_key|_authToken)\s+{_VALUE}",
        _URL_PASSWORD.pattern,
    )
)


def is_secret_file(path: str | os.PathLike[str]) -> bool:
    """Judged by name alone, in any case: some file systems ignore it."""
    text = "/" + os.fspath(path).lower().lstrip("/")
    name = text.rpartition("/")[2]
    if _SECRET_NAME.match(name) and not _PUBLIC_NAME.match(name):
        return True
    return _SECRET_PATH.search(text) is not None


def is_secret_variable(name: str) -> bool:
    return _SECRET_VARIABLE.search(name) is not None


def secret_values(env: Mapping[str, str]) -> list[str]:
    """The keys, tokens and passwords in an environment, longest first."""
    values = {value.strip() for name, value in env.items() if is_secret_variable(name)}
    values.update(found["secret"] for value in env.values() for found in _URL_PASSWORD.finditer(value))
    return sorted(filter(_is_distinctive, values), key=lambda value: (-len(value), value))


def _is_distinctive(value: str) -> bool:
    if len(value) < _SHORTEST_SECRET:
        return False
    return not (_ORDINARY_WORDS.fullmatch(value) or _NAMES_A_FILE.fullmatch(value))


def redact(text: str, known: Sequence[str] = ()) -> str:
    """The text with known values and well-known key shapes replaced by markers. Lines keep their numbers."""
    for value in sorted(filter(None, known), key=len, reverse=True):
        text = text.replace(value, _marker("secret", value))
    return _replace(text, _find(text))


def redact_command_line(line: str) -> str:
    """Stricter than `redact`: in a typed command, whatever follows `--password` or `TOKEN=` is a secret."""
    line = redact(line)
    found = [match for pattern in _SECRET_ARGUMENTS for match in pattern.finditer(line)]
    found += _secret_assignments(line)
    literal = [match for match in found if not match["secret"].lstrip('"').startswith(("$", "[fq-redacted"))]
    return _replace(line, [(*match.span("secret"), "secret") for match in literal])


def _secret_assignments(line: str) -> Iterator[re.Match[str]]:
    # The search goes on inside each value, for `--env=TOKEN=x` and `?a=1&token=x`.
    for name in re.finditer(r"(?<![\w-])[\w-]++(?==)", line):
        if is_secret_variable(name[0]) and (match := _ASSIGNMENT.match(line, name.start())):
            yield match


def has_redaction_marker(text: str) -> bool:
    return _MARKER.search(text) is not None


def scan(text: str) -> list[tuple[int, str]]:
    """The line number and kind of everything that looks like a secret."""
    findings = []
    line, counted = 1, 0
    for start, _, kind in sorted(_find(text)):
        line += text.count("\n", counted, start)
        counted = start
        findings.append((line, kind))
    return list(dict.fromkeys(findings))


def _find(text: str) -> list[tuple[int, int, str]]:
    spans = [
        (*match.span(match.lastgroup or 0), kind)
        for kind, shape in _SHAPES
        for match in shape.finditer(text)
        if _is_varied(match[match.lastgroup or 0])
    ]
    passwords = (match for match in _URL_PASSWORD.finditer(text) if not _PLACEHOLDER.search(match["secret"]))
    return spans + [(*match.span("secret"), "password") for match in passwords]


def _is_varied(value: str) -> bool:
    """False for examples such as ghp_xxxxxxxx."""
    return len(value) >= 16 and len(set(value[-16:])) > 1


def _replace(text: str, spans: list[tuple[int, int, str]]) -> str:
    pieces = []
    position = 0
    for start, end, kind in sorted(spans):
        if start >= position:
            pieces += [text[position:start], _marker(kind, text[start:end])]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _marker(kind: str, hidden: str) -> str:
    return f"[fq-redacted:{kind}]" + "\n" * hidden.count("\n")
