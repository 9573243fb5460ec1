"""Turning any text into search terms. FTS5 is given only these, so no punctuation is ever query syntax."""

import re
import unicodedata

# Scripts written without spaces, and Korean, whose particles join their words.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)")
_HIRAGANA = re.compile("[\u3040-\u309f]+")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about after again all also am an and any are as at be been but by can could d did do does don for from
        had has have he her here him his how i if in into is it its just ll m me my no not of on or our please re s
        she should so some t tell than that the their them then there these they this those to us ve was we were
        what when where which who why will with would you your""",
    )
)


def terms_of(text: str, *, indexing: bool = False) -> list[str]:
    """Words, and overlapping pairs of characters where there are no spaces."""
    terms: list[str] = []
    for run, word in _WORD.findall(unicodedata.normalize("NFKC", text).casefold()):
        terms += [word[:40]] if word else [run[at : at + 2] for at in range(max(1, len(run) - 1))]
        if indexing:  # so that a word of one character is found too
            terms += run
    return list(dict.fromkeys(terms))


def keywords_of(text: str) -> list[str]:
    """Its terms, less the most common words."""
    return [
        term for term in terms_of(text) if term not in _COMMON and not (len(term) < 3 and _HIRAGANA.fullmatch(term))
    ]
