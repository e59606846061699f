"""Decide what agents have proposed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gaia.ledger.proposals import Kind, ProposalDecided
from gaia.projections import contracts
from gaia.projections.queries.contracts import Proposal, proposals
from gaia.projections.queries.workspaces import project_named
from gaia.service.operation import Limit, Request, reads, writes
from gaia.service.operations.workspaces import update_context
from gaia.service.reading import Reading
from gaia.tools.errors import NotFound, Refused

if TYPE_CHECKING:
    from gaia.service.daemon.writer import Writing


@dataclass(frozen=True)
class ListProposals(Request[list[Proposal]]):
    """Those that wait; with `all`, the decided ones too."""

    all: bool = False
    kind: Kind | None = None


@dataclass(frozen=True)
class AcceptProposal(Request[Proposal]):
    """Merge it into the context of its contract's project, or of `project`."""

    id: Limit
    project: str | None = None


@dataclass(frozen=True)
class DismissProposal(Request[Proposal]):
    """Turn it down."""

    id: Limit
    reason: str | None = None


@reads("contract/proposals/list")
def list_proposals(request: ListProposals, reading: Reading) -> list[Proposal]:
    where = (
        reading.visible().add("kind = ?", request.kind).add("state = ?", None if request.all else "pending")
    )
    return proposals(reading.db, where)


@writes("contract/proposals/accept")
def accept(request: AcceptProposal, writing: "Writing") -> Proposal:
    proposal = _pending(request.id, writing)
    if proposal.section is None:
        raise Refused(
            f"This release has nowhere to keep a {proposal.kind} proposal.",
            "It stays pending, or dismiss it.",
        )
    contract = contracts.load(writing.db, proposal.contract_id)
    project = (
        project_named(writing.db, request.project).project_id
        if request.project
        else contract and contract.terms.project_id
    )
    if not isinstance(project, str):
        raise Refused("Its contract had no project.", "Name one with --project.")
    update_context(writing, project, proposal.section, proposal.content, proposal.contract_id)
    return _decide(proposal, "accepted", None, writing)


@writes("contract/proposals/dismiss")
def dismiss(request: DismissProposal, writing: "Writing") -> Proposal:
    return _decide(_pending(request.id, writing), "dismissed", request.reason, writing)


def _pending(number: int, writing: "Writing") -> Proposal:
    writing.caller.require_not_specialist()
    if not (found := proposals(writing.db, writing.visible().add("proposal_id = ?", number))):
        raise NotFound(f"There is no proposal {number}.", "See: gaia contract proposals list")
    if found[0].state != "pending":
        raise Refused(f"Proposal {number} is already {found[0].state}.", "A proposal is decided once.")
    return found[0]


def _decide(
    proposal: Proposal, state: Literal["accepted", "dismissed"], reason: str | None, writing: "Writing"
) -> Proposal:
    own = proposal.proposal_id
    writing.append(
        ProposalDecided(at=writing.now, actor=writing.actor, proposal_id=own, state=state, reason=reason)
    )
    return proposals(writing.db, writing.visible().add("proposal_id = ?", own))[0]
