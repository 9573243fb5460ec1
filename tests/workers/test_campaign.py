"""The short form of bench/campaign.py."""

import pytest

from bench.campaign import Campaign, respond
from tests.support.faults import BOUNDARIES


@pytest.mark.both_stores
def test_kills_at_every_boundary_lose_and_repeat_nothing(fq, model):
    model.respond_with(respond)
    done = Campaign(fq, seed=1, journal=True).run(kills=2 * len(BOUNDARIES))
    assert {name.partition("-")[0] for name, _ in done.runs} == {"run", "flow"}
    assert not any(done.faults.values()), done.faults


def test_the_campaign_finds_repeats_once_the_journal_is_taken_out(fq, model):
    model.respond_with(respond)
    done = Campaign(fq, seed=1, journal=False).run(kills=3, boundaries=["after-command"], at_random=False)
    assert done.faults["effects repeated"]
