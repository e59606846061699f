import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from gaia.service.operations.imports import RegisterSource
from gaia.tools.sample.history import CART_SESSION, write_history
from support.make_corpus import Corpus


@pytest.fixture
def recorded(box):
    write_history(box.claude)
    box.ingest()
    return box


def everything(box):
    views = {view.name: box.api.sql(f"FROM {view.name} ORDER BY ALL") for view in box.api.schema()}
    return views, box.api.replay(CART_SESSION), box.api.search("readiness")


def test_everything_comes_back_from_the_log_after_the_host_deleted_its_files(recorded):
    before = everything(recorded)
    shutil.rmtree(recorded.claude)
    recorded.tamper("DELETE FROM requests; DELETE FROM messages; DROP TABLE tool_calls; DELETE FROM sessions")
    recorded.gaia("rebuild")
    assert everything(recorded) == before
    assert "rows match the log" in recorded.gaia("rebuild", "--check")


def test_check_names_each_row_that_differs_and_changes_nothing(recorded):
    recorded.tamper(
        """UPDATE sessions SET project = 'edited' WHERE project = 'shop'; DELETE FROM messages WHERE position = 3;
           INSERT INTO models VALUES ('made-up', 'standard')"""
    )
    before = recorded.data.ledger.read_bytes()
    done = recorded.attempt("rebuild", "--check")
    assert done.returncode == 1 and "gaia rebuild" in done.stderr
    assert done.stdout.splitlines() == [
        f"sessions session_id={CART_SESSION}: project is 'edited', not 'shop'",
        "messages position=3: missing",
        "models model=made-up speed=standard: unexpected",
    ]
    assert recorded.data.ledger.read_bytes() == before


def test_writes_made_during_a_rebuild_are_served_and_kept(box):
    Corpus(box.claude / "projects", 12_000_000, seed=3).fill()
    box.ingest()
    written = 0
    with ThreadPoolExecutor(1) as pool:
        rebuilding = pool.submit(box.gaia, "rebuild")
        while not rebuilding.done():
            box.client.call(RegisterSource("claude-code", f"/nowhere/{written}"))
            written += 1
        rebuilding.result()
    assert written > 1 and len(box.api.sources.list()) == written + 1
    assert box.api.rebuild(check=True).ok
    assert (
        box.stored("SELECT name FROM sqlite_schema WHERE name GLOB 'shadow_*' OR name GLOB 'retired_*'") == []
    )


def test_tables_of_an_older_release_are_rebuilt_before_they_are_read(recorded):
    before = recorded.totals()
    recorded.tamper("DROP TABLE requests; UPDATE meta SET value = 0 WHERE key = 'projections'")
    assert recorded.totals() == before


def test_an_unreadable_event_stops_a_rebuild_with_the_views_intact(recorded):
    before = recorded.totals()
    recorded.tamper("UPDATE stored_events SET state = '{' WHERE rowid = 5")
    assert "gaia verify" in recorded.fails("rebuild")
    assert recorded.totals() == before
