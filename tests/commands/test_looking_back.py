import pytest

from support.hooks import Hooked
from support.machine import Machine
from support.transcripts import SESSION
from support.turns import DONE, Agent, closing


def end_of(box):
    return box.stored("SELECT max(rowid) FROM stored_events")[0][0]


def every_view(box, **at):
    return {view.name: box.api.sql(f"FROM {view.name} ORDER BY ALL", **at) for view in box.api.schema()}


@pytest.fixture(scope="module")
def past(tmp_path_factory):
    """A push that was approved, a turn that failed, and one that never finalized."""
    with Machine(tmp_path_factory.mktemp("past")) as box:
        box.main = main = Agent(Hooked(box, "full").install())
        box.api.workspace.declare("work", str(box.project))
        developer = main.dispatch("a1", prompt="Push the fix")
        box.approval = developer.propose("Bash", command="git push").approval
        developer.close(closing("APPROVAL_REQUEST", approval_request={"approval_id": box.approval}))
        developer.stop()
        box.views_then, box.waiting = every_view(box), end_of(box)
        box.api.approvals.approve(box.approval)
        developer.event("SubagentStart")
        push = developer.propose("Bash", command="git push")
        developer.event("PostToolUse", tool_use_id=push.call, tool_response={"stdout": "pushed"})
        developer.close(DONE)
        developer.stop()
        box.api.approvals.allow("git commit")
        silent = main.dispatch("a2", "cloud-troubleshooter", "Read the \x1b[2Jlogs")
        silent.propose("Bash", command="rm -rf /")
        silent.run("gaia contract set conclusion mine --draft-id 1")
        while silent.stop():
            pass
        yield box


def test_state_at_a_position_knows_nothing_that_came_later(past):
    then, now = past.api.state(at=past.waiting), past.api.state()
    assert (then.position, then.grants, len(now.grants)) == (past.waiting, [], 1)
    assert [row.state for row in then.contracts + then.approvals] == ["APPROVAL_REQUEST", "pending"]
    assert (now.contracts, now.approvals) == (past.api.contract.list(), past.api.audit())
    shown = past.gaia("state", "--at", f"#{past.waiting}", "--session", SESSION[:8])
    assert "Push the fix" in shown and "git push" in shown and "work" in shown


def test_every_view_at_a_position_is_what_it_was_then(past):
    assert every_view(past, at=past.waiting) == past.views_then


def test_a_time_means_what_had_been_recorded_by_then(past):
    then = past.api.state(at=past.waiting)
    assert past.api.state(at=then.ts.isoformat()) == then
    assert past.json("sql", "--at", "2020-01-01", "SELECT count(*) AS n FROM events") == [{"n": 0}]


def test_a_moment_that_does_not_exist_is_refused_with_the_fix(past):
    assert f"ends at position {end_of(past)}" in past.fails("state", "--at", "999999")
    assert "position in the log" in past.fails("sql", "--at", "soon", "SELECT 1", code=2)
