"""A literal given to a name such as `password`, in any common syntax of configuration, code or logs."""

import re
from collections.abc import Iterator

from fq.policy.secrets.passwords import is_words_run_together
from fq.policy.secrets.values import NameKind, Span, is_secret_value, kind_of_name, looks_random

# Searched in lower case. It runs to the end of the name, so that no character is looked at twice.
_NAME_END = re.compile(rb"(?:p(?:ass|w|sk|epper|at\b)|s(?:ecret|alt|ess|ig\b)|token|key|auth|c(?:red|ookie))[\w-]*+")
_NAME_START = re.compile(r"[\w.-]*")
# What read_file, grep and diff put before a line.
GUTTER = r"(?:[ ]*\d+\t|[\w./@~+-]{1,200}?(?::\d+:|-\d+-)|\d+[:-]|[+-](?!-))?"
_GUTTER = re.compile(rf"(?:[\w./@~^+-]{{1,200}}:){{1,3}}|{GUTTER}")
_NEXT = rf"[ \t]*\r?\n{GUTTER}[ \t]*"
_VALUE = r"""(?:[bruN@]?(?P<quote>\\?["'`]|\"\"\")(?P<quoted>(?:(?!(?P=quote))(?:[^\\\n]|\\.)){1,4096}+)(?P=quote)
           |(?P<bare>[^\s"'`\\=>][^\s"'`]{0,4096}+))"""
_FORMS = {
    name: re.compile(pattern + _VALUE, re.VERBOSE)
    for name, pattern in {
        # A Kubernetes variable, a Terraform default, a YAML block or a property list.
        "below": rf"""["']?(?:,?{_NEXT}"?value"?:[ ]*|[ ]\{{[^{{}}]{{0,300}}?\bdefault[ ]*=[ ]*|:[ ][|>]-?{_NEXT}
                     |</(?:key|name)>(?:{_NEXT})?<(?:string|value)>)""",
        "attribute": r"""["'],?[ ]+"?value"?[=:][ ]*(?=["'])""",
        "typed": r"""[ ]*:?[ ]*&?(?:(?:'static[ ])?[sS]tr(?:ing)?\??|SecretStr|Final
                     |(?:Optional|Annotated|Final)\[[^\n]{1,80}?\]|str[ ]\|[ ]None
                     |\[\d*\]|\{[ ]get;[ ]\w*;?[ ]?\}|\*)[ ]*=[ ]*(?=["'])""",
        "assigned": r"""(?:\\?["'])?\]?[ \t]{0,40}(?:=>|:=|<-|\?=|:-|\|\|=?|\?\?|=(?![=~])|:(?!:)(?:\*\*[ ])?)
                        [ \t]{0,40}(?:ConvertTo-SecureString[ ])?""",
        "element": r"""(?:"|[ ]\w+="[^"\n]{0,80}")?>(?:<!\[CDATA\[)?(?=[^<\n]{1,500}<)""",
        "argument": r"""(?:["']\)?(?:,[ ]*(?:default=)?|[ ]or[ ]|[ ]\|\|[ ])|\()(?=["'])""",
        "spaced": r"[ \t]{1,40}",
    }.items()
}
# Where no name stands before the password: in SQL, after a user's name, and in Erlang terms.
_UNNAMED = (
    re.compile(rb"identified (?:with \w{1,40} )?by '([^'\n]{1,200})'"),
    re.compile(rb"""auth(?<!_auth)(?:=|entication)?\([^,()\n]{1,80}, ?["']([^"'\s]{1,200})["']\)"""),
    re.compile(rb"""pass(?:word)?, <<"([^"\s]{1,200})">>"""),
    re.compile(rb"stats auth [^\s:]{1,80}:(\S{1,200})"),
    re.compile(rb"""login\([^,()\n]{1,80}, ?["']([^"'\s]{1,200})["']\)"""),
)
_SETS = re.compile(r"(?i)(?:define|env|environ\.get|env\.fetch|set\w*|put|config)\(\s*[\"']\Z")
_TAKES_A_WORD = re.compile(
    r"(?:\b(?:machine|login|user|ENV|set|setenv|-g?x) (?:\S+ )?|^\s*)\Z",
)
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z_]*(?:32|64|256)?")
_CODE = re.compile(r"[\w.]*[(\[]|[A-Za-z_$@][\w$]*(?:(?:\.|->|::|\?\.)[A-Za-z_]\w*)+[,;)}!]*$|[*&!:{(\[<|~-]|\w+<\w")
_EXPRESSION = re.compile(r"[\w.]*[(\[{][\w.,=()\[\]{}]*|[*&][\w-]+|[|>][+-]?\d")
_TYPE = re.compile(r"[A-Z]\w*(?:(?:Private|Public)Key\w*|Str|String|Bytes|Type|Field)")
_NAMES_ITSELF = re.compile(r"(?i)pass|pwd|secret|token|key|cred|auth|str$|type$|field$")
_PROSE = re.compile(r"(?i)\b(?:the|a|an|is|to|of|for|not|your|be|or|and|in|must|pass\w*|secret|enter)\b|[:.?]\s*$")


def find(text: str, plain: bytes) -> Iterator[Span]:
    """`plain` is the text with one byte for each character."""
    lower = plain.lower()
    for tail in _NAME_END.finditer(lower):
        before = text[max(0, tail.start() - 240) : tail.start()].rpartition("\n")[2]
        head = _NAME_START.match(before[:-61:-1])
        start = tail.start() - (head.end() if head else 0)
        name = text[start : tail.end()][-100:]
        if kind := kind_of_name(name):
            lead = before[: len(before) - (tail.start() - start)]
            if span := _value_after(text, tail.end(), name, kind, lead):
                yield span
    for match in (match for pattern in _UNNAMED for match in pattern.finditer(lower)):
        if is_secret_value("password", text[match.start(1) : match.end(1)]):
            yield Span(*match.span(1), "password")


def _value_after(text: str, position: int, name: str, kind: NameKind, lead: str) -> Span | None:
    found = next(((form, match) for form, pattern in _FORMS.items() if (match := pattern.match(text, position))), None)
    if not found:
        return None
    form, match = found
    start, end = match.span("quoted" if match["quote"] else "bare")
    gutter = _GUTTER.match(lead)
    lead = lead[gutter.end() if gutter else 0 :]
    if scheme := re.match(r"(?i)(?:bearer|basic|token) +([\w.~+/=|-]+)", text[start : start + 4096]):
        start, end, kind = start + scheme.start(1), start + scheme.end(1), "token"
    elif not match["quote"]:
        end = start + len(_trimmed(form, match["bare"], lead))
    value = text[start:end]
    sign = text[position : match.start("quote" if match["quote"] else "bare")]
    if not is_secret_value(kind, value) or not _fits(form, sign, name, lead, match["quote"]):
        return None
    rest = text[end : end + 80].partition("\n")[0]
    if match["quote"]:
        literal = _is_quoted_literal(name, value, rest[len(match["quote"]) :])
    else:
        literal = _is_bare_literal(form, sign, name, value, lead, rest)
    return Span(start, end, "password" if kind == "password" else "token") if literal else None


def _fits(form: str, sign: str, name: str, lead: str, quote: str | None) -> bool:
    """Whether this form gives the name a value, where the same characters are usually something else."""
    if form == "argument":
        if sign == "(":
            return re.search(r"(?:^|\.)(?:set|with|pass)", name) is not None
        return bool(_SETS.search(lead[-40:]) or (name.isupper() and lead.endswith(('("', "('"))))
    if form == "spaced":
        if quote == "`" or name.lower() in ("pass", "key"):
            return False
        in_sql = quote and (name.isupper() or re.search(r"(?i)(?:\b(?:with|login|encrypted) |:)\Z", lead[-20:]))
        is_option = name.startswith("--") or name.lower().endswith("authorization")
        return bool(in_sql or is_option or _TAKES_A_WORD.search(lead[-80:]))
    return form != "element" or lead.endswith(("<", '"', ":"))


def _trimmed(form: str, value: str, lead: str) -> str:
    """A bare value ends where the syntax around it goes on."""
    if form == "element" or "</" in value:
        return re.split(r"<|\]\]>", value)[0]
    if re.fullmatch(r"\s*(?:export |- |ENV )?", lead):
        return value.rstrip(",;")
    return re.split(r"&\w+=|;[\w ]+=|;\w+$|,\w+=|\\[nr]|\):$", value)[0].rstrip(",;)}]\\.")


def _is_quoted_literal(name: str, value: str, rest: str) -> bool:
    if name == "PWD" and value.startswith("/"):
        return False
    if re.match(r"\s*(?:\+|%|\.(?:join|format)\b)", rest) or value != value.strip() or value[0] in ",)":
        return False
    if " " in value:
        is_phrase = (len(value.split()) > 2 and value.islower()) or re.search(r"[A-Za-z]\d", value) is not None
        return is_phrase and value.isascii() and not _PROSE.search(value)
    # A constant that holds the name of a field, as in PASSWORD = "db_password".
    return not (re.fullmatch(r"[A-Za-z_.:/-]+", value) and _repeats(name, value) and not looks_random(value, 12))


def _repeats(name: str, value: str) -> bool:
    letters = (re.sub("[^a-z]", "", text.lower()) for text in (name.rpartition(".")[2], value))
    shorter, longer = sorted(letters, key=len)
    return shorter in longer and (shorter == longer or re.search("[_.]|[a-z][A-Z]", value) is not None)


def _is_bare_literal(form: str, sign: str, name: str, value: str, lead: str, rest: str) -> bool:
    """Without quotes, configuration looks much like code that names a variable or a type, and like prose."""
    starts_line = re.fullmatch(r"\s*(?:export |- |ENV |@|[#;] ?)?", lead) is not None
    ends_line = re.match(r"\s*$|\s+[#;]", rest) is not None
    like_shell = sign in ("=", ":-") and (name.isupper() or name.startswith("-") or not lead)
    like_shell = like_shell or (form == "spaced" and name.startswith("--") and not value.islower())
    if form in ("below", "element"):
        return not value.endswith(":") and (form == "element" or ends_line or rest.startswith("<"))
    if _TYPE.fullmatch(value) or value.endswith("):"):
        return False
    # In a flow mapping, a sentence or a template's default, where code would hardly have such a name.
    if sign.strip() == ":" and is_words_run_together(value) and not rest.startswith((".", "(", "[", " =")):
        return True
    if _CODE.match(value):
        in_configuration = like_shell or (starts_line and ends_line and (sign == ": " or not lead))
        return in_configuration and bool(re.search(r"\d", value)) and not _EXPRESSION.fullmatch(value)
    if not _IDENTIFIER.fullmatch(value):
        is_word = re.fullmatch(r"[A-Za-z]+(?:[-/][A-Za-z]+)*[.,:;?)]*|_*[a-z]+(?:_[a-z\d]+)+|\d{1,5}|.*:", value)
        named = re.fullmatch(r"[a-z_]*(?:pass\w*|secret|key|token|pwd)_?\d", value)
        return not (is_word or named) or (not named and (like_shell or (starts_line and ends_line)))
    if looks_random(value, 12) and not _NAMES_ITSELF.search(value):
        return True
    if like_shell:
        return not (rest.startswith((",", ")")) or value.isupper() or _repeats(name, value))
    if form == "spaced":
        return bool(re.search(r"\b(?:login|ENV) ", lead)) or (
            (not lead or "_" in name) and ends_line and name.islower()
        )
    if sign == ": " and ends_line and re.match(r"\W?\d", lead):  # a log line, which starts with its time
        return value != value.lower() and not value.istitle()
    if sign == "=" and lead.endswith((";", "&", "?", " ", ",")) and not starts_line:
        return not (rest.startswith((", ", ")")) or rest == "," or "(" in lead or _NAMES_ITSELF.search(value))
    if not (starts_line and ends_line) or _repeats(name, value) or value.startswith("_"):
        return False
    return not (lead and "=" in sign and ("_" in value or _NAMES_ITSELF.search(value) or "." in name))
