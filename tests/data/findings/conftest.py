import pytest

from fq.data.database import connect
from fq.data.findings import Report
from fq.data.incident import story
from fq.data.incident.survey import survey
from fq.data.load.files import load


@pytest.fixture
def analyse(tmp_path):
    """The report on files, each given by its name and lines."""

    def written(folder, files):
        (tmp_path / folder).mkdir(exist_ok=True)
        for name, lines in files.items():
            (tmp_path / folder / name).write_text("\n".join(lines) + "\n")
        return [tmp_path / folder / name for name in files]

    def analyse(files, baseline=None):
        with connect() as connection:
            tables = load(
                connection, written("now", files), baseline=written("then", baseline or {}), for_analysis=True
            )
            profiles = survey(connection, tables)
            findings = story.in_order([finding for profile in profiles for finding in profile.findings])
            for finding in findings:
                if finding.sql:
                    connection.execute(finding.sql)
        return Report(profiles, findings, timeline=story.timeline(findings))

    return analyse
