"""What an agent would have remembered, or changed in a project's context. Someone else decides."""

from typing import Literal

from gaia.ledger.events import Detached, Event, stored_as

Kind = Literal["memory", "context", "skill"]


class ProposalEvent(Event):
    proposal_id: int

    def stream(self) -> str:
        return "proposals"


@stored_as("proposal.made.v1")
class ProposalMade(ProposalEvent):
    """The contract `cause` closed with this in `memory_delta` or `update_contracts`."""

    kind: Kind
    section: str | None = None
    content: Detached[object] = None

    def must_keep_text(self) -> bool:
        return True


@stored_as("proposal.decided.v1")
class ProposalDecided(ProposalEvent):
    """It was accepted or dismissed, once."""

    state: Literal["accepted", "dismissed"]
    reason: Detached[str] = None
