"""The parts that a report is laid out in. Every string in them is plain text, never markup."""

from dataclasses import dataclass

from fq.data.findings import Chart, Rows, Severity


@dataclass
class Heading:
    level: int
    text: str


@dataclass
class Paragraph:
    text: str
    is_aside: bool = False


@dataclass
class Bullets:
    items: list[str]


@dataclass
class Code:
    text: str
    language: str = "text"


@dataclass
class Card:
    """A finding."""

    severity: Severity
    title: str
    body: list["Block"]


@dataclass
class Charts:
    charts: list[Chart]


Block = Heading | Paragraph | Bullets | Code | Card | Charts | Rows
