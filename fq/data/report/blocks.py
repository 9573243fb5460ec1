"""The parts that a report is laid out in. Every string in them is plain text, never markup."""

from dataclasses import dataclass

from fq.data.findings import Chart, Rows, Severity, TimelineEntry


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
    index: int  # among the report's findings, for a timeline to link to


@dataclass
class Charts:
    charts: list[Chart]
    is_wide: bool = False  # each has a row of its own


@dataclass
class Events:
    """The timeline."""

    entries: list[TimelineEntry]
    with_tables: bool
    linked: int  # how many findings have a card


Block = Heading | Paragraph | Bullets | Code | Card | Charts | Events | Rows
