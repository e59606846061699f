"""What a person has chosen ahead of time: standing grants, a profile, trusted rules, and where Gaia is installed."""

from typing import Literal

from gaia.ledger.events import Event, Millis, stored_as


class PolicyEvent(Event):
    def stream(self) -> str:
        return "policy"


@stored_as("grant.made.v1")
class GrantMade(PolicyEvent):
    """A class of change is allowed without asking: those of one built-in `rule`, or that start with `prefix`."""

    grant_id: str
    rule: str | None = None
    prefix: tuple[str, ...] = ()
    project: str | None = None
    expires_at: Millis | None = None


@stored_as("grant.revoked.v1")
class GrantRevoked(PolicyEvent):
    """A standing grant was ended."""

    grant_id: str


@stored_as("profile.chosen.v1")
class ProfileChosen(PolicyEvent):
    """The gate's profile for a folder and all below it, or with no folder for everywhere else."""

    profile: Literal["strict", "local"]
    folder: str | None = None


@stored_as("rules.trusted.v1")
class RulesTrusted(PolicyEvent):
    """A project's rule file may loosen the gate while it has this content. With no digest, it no longer may."""

    path: str
    digest: str | None = None


@stored_as("install.made.v1")
class InstallMade(PolicyEvent):
    """Gaia was put under a host, in one folder or with none in all."""

    channel: str
    mode: str
    folder: str | None = None


@stored_as("install.removed.v1")
class InstallRemoved(PolicyEvent):
    """Gaia was taken out again."""

    channel: str
    folder: str | None = None
