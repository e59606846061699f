"""Every topic of this release. Importing a module of events registers them."""

from gaia.ledger import (
    approvals,
    attempts,
    contracts,
    policy,
    proposals,
    sessions,
    sources,
    tool_calls,
    usage,
    workspaces,
)
from gaia.ledger.events import TOPICS

MODULES = approvals, attempts, contracts, policy, proposals, sessions, sources, tool_calls, usage, workspaces

__all__ = ["TOPICS"]
