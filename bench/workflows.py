"""What a workflow's step costs, long workflows through each interface, and how `for_each` scales with workers.

python -m bench.workflows [steps | sizes | items]

`items` takes over two minutes, so it runs only if it is named.
"""

import subprocess
import sys
import time
from functools import partial

from bench.browser import paired_page
from bench.harness import InstantModel, fq_command, header, medians, ms, new_user, row, seconds
from fq.client import Client
from tests.support.model_server import ModelServer, say
from tests.support.waiting import wait_until
from tests.support.zygote import Zygote

STEPS = 100
ROUNDS = 3
ITEMS = 200
THREADS = 4
MODEL_SECONDS = 1.0
COMMANDS = {"shell, reading": "pwd", "shell, changing a file": "echo line >> ledger"}


def finished(client, name):
    outcome = client.run_workflow(name).wait()
    assert outcome.status == "done", outcome


def define(user, name, steps):
    user.write(f"workflows/{name}.yaml", "steps:\n" + "".join(f"  {line}\n" for line in steps), folder=user.config)


def cost_of_a_step():
    """From the submit to the outcome, less what bash takes for the same commands. The model's time is left in."""
    header("Store", "Step", f"{STEPS} steps", "fq's own time a step")
    for store in ("SQLite", "Redis"):
        with InstantModel() as model, new_user(model, store == "Redis") as user:
            user.git("init")
            client = Client(user.work, user.env)
            for kind, command in COMMANDS.items():
                define(user, "long", [f"step{number}: {{shell: {command}}}" for number in range(STEPS)])
                whole, bash = medians(ROUNDS, partial(finished, client, "long"), partial(in_bash, user, command))
                row(store, kind, ms(whole), f"{(whole - bash) / STEPS:.1f} ms")
            define(user, "long", [f"step{number}: {{ask: Say hello, mode: reader}}" for number in range(STEPS)])
            whole, asks = medians(ROUNDS, partial(finished, client, "long"), partial(one_by_one, client))
            row(store, "ask, with its agent's run", ms(whole), f"{whole / STEPS:.1f} ms")
            row(store, "ask, beyond the same prompts sent one by one", "", f"{(whole - asks) / STEPS:.1f} ms")


def in_bash(user, command):
    for _ in range(STEPS):
        subprocess.run(["bash", "-c", command], cwd=user.work, env=user.env, stdout=subprocess.DEVNULL, check=True)


def one_by_one(client):
    for _ in range(STEPS):
        assert client.using(memory="false").ask("Say hello", mode="reader").wait().status == "done"


def through_each_interface():
    """Milliseconds for each step or item, from the start to the end being shown. The store is SQLite."""
    header("Workflow", "CLI", "Python", "Web", "Its page opens in")
    with InstantModel() as model, new_user(model) as user, paired_page(user) as browser:
        user.git("init")
        for count in (STEPS, 10 * STEPS):
            steps = [f"step{number}: {{shell: pwd}}" for number in range(count)]
            items = [f"each: {{for_each: {[*range(count)]}, shell: pwd}}"]
            for name, lines in (("steps", steps), ("items", items)):
                define(user, "long", lines)
                browser.leave()
                times = [
                    seconds(fq_command(user, "run", "long")),
                    seconds(partial(finished, browser.web.client, "long")),
                ]
                times.append(in_the_browser(browser))
                opening = browser.open(browser.page.url.removeprefix(browser.web.origin), ".ending")
                row(f"{count:,} `shell` {name}", *(ms(taken * 1000 / count) for taken in times), ms(opening))


def in_the_browser(browser):
    browser.open("/workflows", "summary")
    browser.page.locator("summary", has=browser.page.get_by_text("long", exact=True)).click()
    start = time.time()
    browser.page.get_by_role("form", name="long").get_by_role("button").click()
    return browser.wait_for(".ending[data-announce*=finished]") - start


def slowly(body):
    time.sleep(MODEL_SECONDS)
    return say("Read.")


def items_on_workers():
    """Each worker has a few threads, and the step's `concurrency` is never the limit."""
    zygote = Zygote()
    header("Store", f"{ITEMS} items, 1 worker", "4 workers", "Times as fast")
    for store in ("SQLite", "Redis"):
        times = []
        for workers in (1, 4):
            with ModelServer() as model, new_user(model, store == "Redis", zygote) as user:
                model.respond_with(slowly)
                times.append(time_items(user, workers))
                assert len(model.requests) == ITEMS + 4 * THREADS
        row(store, *(f"{each:.1f} s" for each in times), f"{times[0] / times[1]:.2f}")
    zygote.close()


def time_items(user, workers):
    for name, count in (("warm", 4 * THREADS), ("items", ITEMS)):
        each = f"for_each: {[*range(count)]}, concurrency: 32"
        define(user, name, [f'read: {{{each}, ask: "Read part {{{{ item }}}}", mode: reader}}'])
    for _ in range(workers):
        user.start_worker("pool", threads=THREADS)
    client = Client(user.work, user.env).using(queue="pool")
    wait_until(lambda: sum("pool" in worker.queues for worker in client.status().workers) == workers)
    finished(client, "warm")
    return seconds(lambda: finished(client, "items"))


if __name__ == "__main__":
    for part in sys.argv[1:] or ("steps", "sizes"):
        {"steps": cost_of_a_step, "sizes": through_each_interface, "items": items_on_workers}[part]()
