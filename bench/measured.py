"""What `fq analyze --no-model` reports, worked out in this process so that many inputs take little time."""

from fq.data.database import connect
from fq.data.incident import story
from fq.data.incident.survey import survey
from fq.data.load.files import load


def findings_in(paths):
    with connect() as connection:
        profiles = survey(connection, load(connection, sorted(paths), for_analysis=True))
    return story.in_order([finding for profile in profiles for finding in profile.findings])
