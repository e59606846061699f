from functools import reduce

import pytest

from gaia import Refused
from gaia.ledger import contracts
from gaia.ledger.contracts import ContractOpened, Terms
from support.turns import DONE, closing


def opened(**terms):
    born = ContractOpened(
        at=0,
        actor="agent:main",
        session="s",
        contract_id="c",
        terms=Terms(number=1, agent="developer", **terms),
    )
    return contracts.evolve(None, born)


def after(contract, events):
    return reduce(contracts.evolve, events, contract)


def written(contract, patch):
    return after(contract, contracts.write(contract, patch, "agent:a", 1))


def finalized(contract):
    return after(contract, contracts.finalize(contract, "P-1".__eq__, "agent:a", 2))


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        ({"conclusoin": "x"}, "UNKNOWN_FIELD conclusoin: did you mean conclusion?"),
        (
            {"evidence_report": {"files_read": []}},
            "UNKNOWN_FIELD .*did you mean evidence_report.files_checked",
        ),
        ({"next_action": "done"}, "MISPLACED_KEY next_action: it belongs at agent_status.next_action"),
        ({"agent_status": {"pending_steps": "one"}}, "FIELD_TYPE agent_status.pending_steps: must be a list"),
        ({"agent_status": "done"}, "FIELD_TYPE agent_status: must be an object"),
        ({"agent_status": {"agent_state": "completed"}}, "PLAN_STATUS .*did you mean COMPLETE"),
        ({"work_phase": "testing"}, "WORK_PHASE_SHAPE .*one of framing"),
        (
            {"update_contracts": [{"contract": "git", "payload": {}}]},
            "git is not yours to write. Yours: stack",
        ),
        ({"conclusion": "x" * 600_000}, "may hold 500,000 bytes"),
    ],
    ids=range(9),
)
def test_a_wrong_write_is_refused_whole_with_the_nearest_valid_form(patch, message):
    with pytest.raises(Refused, match=message):
        written(opened(can_write=("stack",)), {"user_facing_summary": "fine"} | patch)


@pytest.mark.parametrize(
    ("patch", "codes"),
    [
        ({}, ["MISSING_FIELD", "MISSING_FIELD"]),
        (
            {"agent_status": {"agent_state": "COMPLETE", "pending_steps": ["x"], "next_action": "more"}},
            ["COMPLETE_SHAPE", "COMPLETE_SHAPE", "VERIFICATION_RESULT"],
        ),
        (closing("BLOCKED", evidence_report={"verification": {"type": "semantic"}}), ["VERIFICATION_SHAPE"]),
        (
            closing("APPROVAL_REQUEST", approval_request={"approval_id": "P-2"}),
            ["APPROVAL_REQUEST_SHAPE"] * 2,
        ),
        (closing("BLOCKED", failure_report={"symptom": "502"}), ["FAILURE_REPORT_SHAPE"] * 2),
        (DONE, []),
    ],
)
def test_all_that_stops_a_close_is_reported_together(patch, codes):
    assert [problem.code for problem in contracts.problems(written(opened(), patch), "P-1".__eq__)] == codes


def test_work_that_spans_fields_needs_a_consolidation_report():
    with pytest.raises(Refused, match="consolidation_report"):
        finalized(written(opened(spans_fields=True), DONE))


def test_a_state_binds_only_at_finalize():
    undecided = written(written(opened(), DONE), closing("BLOCKED"))
    assert (undecided.state, finalized(undecided).state) == ("IN_PROGRESS", "BLOCKED")


def test_a_resumed_agent_must_choose_its_state_again():
    waiting = finalized(written(opened(), closing("NEEDS_INPUT")))
    with pytest.raises(Refused, match="agent_state"):
        finalized(after(waiting, contracts.resume(waiting, 3)))


def test_complete_is_final():
    complete = finalized(written(opened(), DONE))
    assert contracts.resume(complete, 3) == contracts.cut(complete, "killed", None, 3) == []
    with pytest.raises(Refused, match="final"):
        written(complete, {"conclusion": "more"})
