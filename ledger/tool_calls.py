"""Tool calls and their results."""

from typing import Literal

from gaia.ledger.events import Detached, Json, SessionEvent, stored_as

Outcome = Literal["executed", "failed", "refused", "interrupted"]


@stored_as("tool.called.v1")
class ToolCalled(SessionEvent):
    """An agent asked for a tool to be run. `cause` is the transcript line that holds the call."""

    identity = "session", "agent_id", "call_id"
    projects_text = False

    call_id: str
    tool: str
    input: Detached[Json] = None


@stored_as("tool.returned.v1")
class ToolReturned(SessionEvent):
    """A call ended. `permission_source` is the host's own word on who allowed or refused it."""

    identity = "session", "agent_id", "call_id"
    projects_text = False

    call_id: str
    outcome: Outcome
    permission_source: str | None = None
    output: Detached[str] = None
