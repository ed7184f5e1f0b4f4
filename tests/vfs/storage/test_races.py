"""No lock at all: writers are interleaved, stalled and killed at every store call."""

import os
from contextlib import suppress
from functools import partial
from itertools import count, product

import pytest

from agent import limits
from agent.vfs.errors import ChangedError, ConflictError, FileError
from agent.vfs.storage import retention
from tests.vfs.storage.simulation import TEXTS, Simulation

# SIMULATION_SEEDS=2000 looks further. The last six each lead to a rare race.
SEEDS = [*range(int(os.environ.get("SIMULATION_SEEDS", 12))), 114, 151, 499, 740, 1382, 1498]
A, SHARED = "/memories/a.md", "/teams/sales/a.md"


def text(fs, path=A):
    return fs.get(path).decode()


def all_texts(fs):
    return {entry.path: text(fs, entry.path) for entry in fs.walk("/memories")}


def _begin(fs):
    fs.write(A, "END")


def stalls(monkeypatch, prepare, work):
    """A simulation for each call at which `work` can stall, and each step after that at which it can die."""
    for calls in count():
        for steps in count():
            simulation = Simulation(monkeypatch, seed=calls * 100 + steps)
            prepare(simulation.fs)
            writer = simulation.start(work)
            simulation.advance(writer, calls)
            if writer.is_done:
                return
            writer.dies_at = writer.calls + steps if steps else None
            yield simulation, writer
            if steps and not writer.was_killed:
                break


@pytest.mark.parametrize(("path", "kills", "kept"), [(A, 0, 250), (A, 2, 250), (SHARED, 1, 2), (A, 1, 2)])
def test_every_acknowledged_edit_is_kept_once_and_an_id_names_one_text(monkeypatch, path, kills, kept):
    monkeypatch.setattr(retention, "KEPT", kept)
    monkeypatch.setattr(retention, "_SLACK", 1)

    def work(name, acknowledged, shown, fs):
        folder = f"{path.rpartition('/')[0]}/{name}"
        for number in range(3):
            assert fs.edit(path, "END", f"{name}{number} END").error is None
            acknowledged.add(f"{name}{number}")
            assert fs.write(f"{folder}/{number}", name).error is None
            for revision in fs.history(path) if name in "ab" else ():
                assert shown.setdefault(revision.id, revision.version) == revision.version
        fs.remove(f"{folder}/0")
        fs.move(f"{folder}/1", f"{folder}/moved/1")
        acknowledged.add(folder)

    for seed in SEEDS:
        simulation, acknowledged, shown = Simulation(monkeypatch, seed, lost_lock=seed % 3 == 2), set(), {}
        fs = simulation.fs
        fs.write(path, "END")
        simulation.run([partial(work, name, acknowledged, shown) for name in "abcd"], kills)
        folders = {each for each in acknowledged if each.startswith("/")}
        if not kills:
            assert len(simulation.store.get(TEXTS, "/a.md").value["content"].split()) == 13, seed
        words = text(fs, path).split()
        assert len(words) == len(set(words)) and acknowledged - folders <= set(words), seed
        for folder in folders:
            assert sorted(entry.path for entry in fs.walk(folder)) == [f"{folder}/2", f"{folder}/moved/1"], (
                seed
            )
        history = fs.history(path)
        assert [revision.id for revision in history] == sorted({r.id for r in history}, reverse=True), seed
        assert len(history) == min(len(words), kept), seed
        for number, version in shown.items():
            with suppress(FileError):
                assert fs.revision(path, number).version == version, seed
        simulation.assert_consistent()


@pytest.mark.parametrize("exists", [True, False])
def test_of_conditional_writes_that_all_pass_every_text_is_kept_and_someone_is_told(monkeypatch, exists):
    def work(name, outcomes, fs):
        try:
            outcomes[name] = fs.save(A, name.encode(), lambda found: found == version).note
        except ChangedError as error:
            outcomes[name] = error

    races = 0
    for seed in SEEDS:
        simulation, outcomes = Simulation(monkeypatch, seed), {}
        version = simulation.fs.put(A, b"first") if exists else None
        simulation.run([partial(work, name, outcomes) for name in "abc"])
        passed = {name for name, outcome in outcomes.items() if type(outcome) is not ChangedError}
        found = all_texts(simulation.fs)
        assert passed == set(found.values()), seed
        if len(passed) > 1:
            races += 1
            assert any("(conflict " in str(outcome) for outcome in outcomes.values()), seed
        simulation.assert_consistent()
    assert races > len(SEEDS) / 8


def test_an_edit_that_still_applies_is_merged_and_one_that_does_not_is_kept_apart(monkeypatch):
    simulation = Simulation(monkeypatch, 0)
    fs, results = simulation.fs, {}
    fs.write(A, "Monday at nine")
    late = [
        simulation.start(lambda own, edit=edit: results.update({edit: own.edit(A, *edit).error}))
        for edit in [("nine", "ten"), ("Monday", "Friday")]
    ]
    for writer in late:
        simulation.advance(writer, 1)
    fs.edit(A, "Monday", "Tuesday")
    for writer in late:
        simulation.advance(writer)
    found = all_texts(fs)
    assert found.pop(A) == "Tuesday at ten" and results["nine", "ten"] is None
    [(copy, lost)] = found.items()
    assert lost == "Friday at nine" and copy in results["Monday", "Friday"]


def test_a_stalled_settling_is_settled_again_though_its_writer_goes_on_to_another_file(monkeypatch):
    for calls in range(1, 12):
        simulation = Simulation(monkeypatch, calls)
        fs = simulation.fs
        _begin(fs)
        late = simulation.start(lambda own: own.edit(A, "END", "late END"))
        simulation.advance(late, 1)
        fs.edit(A, "END", "first END")
        late.dies_at = late.calls + 2
        simulation.advance(late)
        settler = simulation.start(lambda own: own.write("/memories/other.md", "x"))
        simulation.advance(settler, calls)
        fs.edit(A, "END", "second END")
        fs.write("/memories/third.md", "x")
        simulation.advance(settler)
        assert sorted(text(fs).split()) == ["END", "first", "late", "second"]


def test_a_race_whose_text_has_gone_does_not_shut_the_owner_out(monkeypatch):
    simulation = Simulation(monkeypatch, 0)
    simulation.fs.write(A, "first")
    writer = simulation.start(lambda fs: fs.write(A, "late"))
    simulation.advance(writer, 1)
    simulation.fs.write(A, "prompt")
    writer.dies_at = writer.calls + 2
    simulation.advance(writer)
    for item in simulation.store.search((*TEXTS[:2], "bodies"), filter={"content": "late"}):
        simulation.store.delete(item.namespace, item.key)
    assert simulation.fs.write("/memories/b.md", "x").error is None


def test_a_deletion_that_comes_too_late_leaves_the_newer_text(monkeypatch):
    simulation = Simulation(monkeypatch, 0)
    simulation.fs.write(A, "old")
    writer = simulation.start(lambda fs: fs.remove(A))
    simulation.advance(writer, 1)
    simulation.fs.write(A, "new")
    with pytest.raises(ConflictError, match="deletion"):
        simulation.advance(writer)
    assert all_texts(simulation.fs) == {A: "new"}


STALLED = {
    "edit": lambda fs: fs.edit(A, "END", "more END"),
    "restore": lambda fs: fs.restore(A, 1),
    "move": lambda fs: fs.move(A, "/memories/b.md"),
    "history": lambda fs: fs.history(A),
}


@pytest.mark.parametrize(("work", "from_outside"), list(product(STALLED, [False, True])))
def test_a_stalled_writer_cannot_bring_back_what_was_forgotten(monkeypatch, work, from_outside):
    def prepare(fs):
        fs.write(A, "amber")
        fs.write(A, "amber END")
        if from_outside:
            fs.scope.store.put(TEXTS, "/a.md", {"content": "amber, outside END"})

    def stalled(fs):
        with suppress(FileError):
            STALLED[work](fs)

    tried = 0
    for simulation, writer in stalls(monkeypatch, prepare, stalled):
        if simulation.fs.find(A) is None:
            continue  # It has moved already.
        simulation.fs.forget(A)
        simulation.advance(writer)
        assert all_texts(simulation.fs) == {}
        assert "amber" not in simulation.everything()
        tried += 1
    assert tried > 1


def test_a_stalled_writer_does_not_outlive_the_erasure_of_its_user(monkeypatch):
    simulation, results = Simulation(monkeypatch, 0), []
    simulation.fs.write(A, "amber END")
    writer = simulation.start(lambda fs: results.append(fs.edit(A, "END", "more").error))
    simulation.advance(writer, 1)
    simulation.fs.erase()
    simulation.advance(writer)
    assert "erased" in results[0] and "amber" not in simulation.everything()


def test_a_write_through_the_store_supersedes_a_race_that_was_left_unsettled(monkeypatch):
    for simulation, writer in stalls(monkeypatch, _begin, lambda fs: fs.edit(A, "END", "late END")):
        simulation.fs.edit(A, "END", "prompt END")
        simulation.advance(writer)
        simulation.store.put(TEXTS, "/a.md", {"content": "outside"})
        assert text(simulation.fs) == "outside"
        newest, before, *_ = simulation.fs.history(A)
        assert newest.author == "external" and "prompt" in simulation.fs.revision(A, before.id).text


def test_a_writer_that_stalls_and_then_dies_at_any_step_takes_nothing_with_it(monkeypatch):
    for simulation, writer in stalls(monkeypatch, _begin, lambda fs: fs.edit(A, "END", "late END")):
        for number in range(3):
            simulation.fs.edit(A, "END", f"{number} END")
        simulation.advance(writer)
        assert [word for word in text(simulation.fs).split() if word != "late"] == ["0", "1", "2", "END"]
        assert writer.was_killed or "late" in text(simulation.fs)
        simulation.assert_consistent()


def test_a_reader_whose_text_is_pruned_meanwhile_gets_the_newer_one(monkeypatch):
    monkeypatch.setattr(limits, "FILE_HISTORY_BYTES", 1)
    simulation, found = Simulation(monkeypatch, 0), []
    simulation.fs.write(SHARED, "first")
    reader = simulation.start(lambda fs: found.append(text(fs, SHARED)))
    simulation.advance(reader, 1)
    for later in ("second", "third"):
        simulation.fs.write(SHARED, later)
    simulation.advance(reader)
    assert found == ["third"]
