"""Random graphs, whose steps end at random and in any order."""

import random
from collections import Counter

from fq.workflows import progress
from fq.workflows.definition import StepDefinition, Workflow

PASSED = ("done", "skipped", "tolerated")


def random_workflow(chance):
    steps = {}
    for name in "abcdefg"[: chance.randint(1, 7)]:
        needs = [other for other in steps if chance.random() < 0.4]
        steps[name] = StepDefinition(name, chance.choice(["shell", "shell", "approve"]), 1, needs=needs)
    workflow = Workflow("job", "", steps)
    for name, step in steps.items():
        if chance.random() < 0.5:
            step.back_to, step.attempts = chance.choice([name, *sorted(workflow.earlier[name])]), chance.randint(1, 3)
        step.allow_failure = chance.random() < 0.2
    return workflow


def play(workflow, states, chance, failing, starts):
    """Until nothing can start or is at work, checking each change on the way."""
    for _ in range(20_000):
        ready, working = progress.ready(workflow, states), progress.working(workflow, states)
        if not (ready or working):
            return states
        name = chance.choice([*ready, *working])
        step, state = workflow.steps[name], states[name]
        if name in ready:
            assert all(states[other].status in PASSED for other in workflow.earlier[name])
            starts[name] += 1
            state = progress.skipped(state) if chance.random() < 0.1 else progress.started(state)
        else:
            state = progress.ended(step, state, "failed" * (chance.random() < failing), final=chance.random() < 0.03)
            assert state.status != "sent_back" or state.failures < step.attempts
        states = go_back(workflow, {**states, name: state})
    raise AssertionError("It does not end.")


def go_back(workflow, before):
    after = progress.gone_back(workflow, before)
    targets = {workflow.steps[name].back_to for name in progress.having(before, "sent_back")}
    for name, state in before.items():
        if after[name].status != state.status:
            assert after[name].status == "pending" and targets & {name, *workflow.earlier[name]}
            assert state.status != "running" or workflow.steps[name].kind == "approve"
    return after


def test_every_workflow_ends_and_repeats_only_what_it_went_back_over():
    endings = Counter()
    for seed in range(1500):
        chance = random.Random(seed)
        workflow, starts = random_workflow(chance), Counter()
        states = play(workflow, progress.initial(workflow), chance, chance.choice([0.1, 0.4, 0.8]), starts)
        repeatable = {
            name for step in workflow.steps.values() if step.back_to for name in workflow.from_step(step.back_to)
        }
        assert all(count == 1 for name, count in starts.items() if name not in repeatable), seed
        endings["failed" if progress.having(states, "failed") else "done"] += 1
        endings["went back"] += max(starts.values()) > 1

        finished = [name for name, state in states.items() if state.status in PASSED and name not in repeatable]
        starts.clear()
        states = play(workflow, progress.for_resume(states), chance, 0, starts)
        assert all(state.status in PASSED for state in states.values()), seed
        assert not starts.keys() & finished, seed
    assert min(endings.values()) > 200, endings


def test_two_checks_that_take_turns_to_fail_do_not_go_back_for_ever():
    checks = {name: StepDefinition(name, "shell", 1, needs=["fix"], back_to="fix", attempts=3) for name in "ab"}
    workflow = Workflow("job", "", {"fix": StepDefinition("fix", "ask", 1), **checks})
    states, rounds = progress.initial(workflow), 0
    while ready := progress.ready(workflow, states):
        rounds += ready == ["fix"]
        assert rounds < 10
        for name in ready:
            error = "failed" * (name == "ab"[rounds % 2])
            states[name] = progress.ended(workflow.steps[name], progress.started(states[name]), error)
        states = progress.gone_back(workflow, states)
    assert (rounds, progress.having(states, "failed")) == (5, ["b"])
