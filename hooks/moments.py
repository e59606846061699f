"""What a host reports, and what it is told, in terms that belong to no one host."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from gaia.ledger.database import Database
from gaia.ledger.events import Event, Json, Record
from gaia.ledger.tool_calls import Outcome

Mode = Literal["record", "gate"]


@dataclass(frozen=True)
class Context:
    """`folder` is where the agent stands now, and `project_folder` where its session began."""

    host: str
    mode: Mode
    at: int
    session: str
    folder: str
    project_folder: str
    agent_id: str | None = None
    agent_name: str | None = None
    tmpdir: str | None = None

    def fields(self, actor: str | None = None) -> Json:
        actor = actor or f"agent:{self.agent_id or 'main'}"
        return {
            "at": self.at,
            "actor": actor,
            "session": self.session,
            "agent_id": self.agent_id,
            "live": True,
        }


@dataclass(frozen=True)
class RunCommand:
    command: str


@dataclass(frozen=True)
class ReadFiles:
    path: str
    pattern: str = ""
    names_only: bool = False


@dataclass(frozen=True)
class WriteFile:
    path: str
    content: str


@dataclass(frozen=True)
class UseOutsideTool:
    """A tool of an MCP server."""

    name: str
    input: Json


@dataclass(frozen=True)
class Unreadable:
    """A call that the gate ought to judge, and cannot make out."""

    cause: str


Action = RunCommand | ReadFiles | WriteFile | UseOutsideTool | Unreadable


@dataclass(frozen=True)
class SessionBegan:
    source: str | None


@dataclass(frozen=True)
class SessionClosed:
    reason: str | None


@dataclass(frozen=True)
class Prompted:
    prompt_id: str | None
    text: str


@dataclass(frozen=True)
class CallProposed:
    """`action` is None for a tool that is the host's own to judge."""

    call_id: str
    tool: str
    input: Json
    action: Action | None


@dataclass(frozen=True)
class CallEnded:
    call_id: str
    outcome: Outcome
    output: str
    exit_code: int | None = None


@dataclass(frozen=True)
class AgentBegan:
    pass


@dataclass(frozen=True)
class AgentEnded:
    pass


@dataclass(frozen=True)
class Compacted:
    trigger: str | None


Moment = (
    SessionBegan | SessionClosed | Prompted | CallProposed | CallEnded | AgentBegan | AgentEnded | Compacted
)


@dataclass(frozen=True)
class Answer:
    """With no verdict, the host's own permissions decide. `notice` is for the person, not for the model."""

    verdict: Literal["allow", "ask", "deny"] | None = None
    reason: str = ""
    notice: str = ""


class Ledger(Protocol):
    """An open transaction."""

    @property
    def db(self) -> Database: ...

    def append(self, *events: Event) -> list[Record]: ...

    def events_of(self, stream: str) -> Sequence[Event]: ...
