"""An agent's tries at what is not its to do. The write is refused, and the try is kept."""

from gaia.ledger.events import Event, stored_as


@stored_as("attempt.refused.v1")
class AttemptRefused(Event):
    """An agent tried to act as a person or as another agent, or to answer its own question."""

    what: str
    operation: str
