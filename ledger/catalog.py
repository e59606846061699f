"""Every topic of this release. Importing a module of events registers them."""

from gaia.ledger import sessions, sources, tool_calls, usage
from gaia.ledger.events import TOPICS

__all__ = ["TOPICS", "sessions", "sources", "tool_calls", "usage"]
