"""Every topic of this release. Importing a module of events registers them."""

from gaia.ledger import approvals, policy, sessions, sources, tool_calls, usage, workspaces
from gaia.ledger.events import TOPICS

__all__ = ["TOPICS", "approvals", "policy", "sessions", "sources", "tool_calls", "usage", "workspaces"]
