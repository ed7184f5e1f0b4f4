import subprocess
import sys

import pytest

from agent.models import ModelError, answering_model, build_model
from agent.settings import SettingsError, load_settings
from tests.live.desk import Desk
from tests.live.settings import LIVE
from tests.live.task import DONE
from tests.live.tasks import TASKS, memory
from tests.support.deepseek import FakeDeepSeek
from tests.support.servers import ROOT, environment

each_task = pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)


def live_model():
    if answering_model(settings := load_settings()) == "console":
        raise SettingsError("Set DEEPSEEK_API_KEY, or DEEPSHELF_MODEL and that provider's key.")
    return build_model(settings)


@pytest.mark.live
@pytest.mark.timeout(1200)
@each_task
def test_the_live_model_does_the_task(task, inbox, monkeypatch, record_property, request):
    for name, value in LIVE.items():
        monkeypatch.setenv(name, value)
    try:
        desk = Desk(live_model(), inbox)
        failed = [what for what, holds in task.checks(desk).items() if not holds]
    except (ModelError, SettingsError) as error:
        # A wrong key or an outage says nothing of the model, so it must not count against it.
        request.session.shouldstop = str(error)
        pytest.skip(str(error))
    record_property("model", load_settings().model)
    record_property("task", (task.name, failed, dict(desk.usage.totals)))
    if failed:
        pytest.fail("\n".join([*desk.transcript, "", *(f"Not so: {what}" for what in failed)]), pytrace=False)


@each_task
def test_each_check_holds_on_a_good_run_and_fails_on_a_bad_one(task, model, inbox):
    model.script, scripted = lambda _: DONE, build_model(load_settings())

    def play(replies):
        model.clear_queue()
        model.queue(*replies)
        desk = Desk(scripted, inbox)
        return task.checks(desk), desk.transcript

    good, transcript = play(task.good)
    assert good and all(good.values()) and not [said for said in transcript if "\nError" in said]
    assert {what for bad in task.bad for what, holds in play(bad)[0].items() if not holds} == good.keys()


@pytest.mark.slow
def test_the_live_run_prints_passes_calls_tokens_and_cache_hits():
    with FakeDeepSeek() as fake:
        fake.queue(*memory.remembers_a_fact.good)
        command = [sys.executable, "-m", "pytest", __file__, "-m", "live", "-k", "remembers_a or forgets"]
        env = environment(fake.env | {"DEEPSHELF_MODEL": "deepseek-flash"})
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    rows = {words[0]: words[1:] for line in done.stdout.splitlines() if (words := line.split())}
    assert (rows["remembers_a_fact"][:2], rows["forgets_on_request"][:2]) == (["pass", "4"], ["FAIL", "1"])
    passes, calls, sent, cached, written = rows["all"]
    assert (passes, int(calls)) == ("1/2", len(fake.requests))
    assert int(sent) > int(cached) > int(written) > 0
    assert "not so: it is gone from memory" in done.stdout
