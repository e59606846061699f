"""The fields that an agent writes in its contract, and what makes them wrong. Each problem says how to mend it."""

import difflib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from gaia.tools.errors import Refused

Json = dict[str, Any]

CLOSING_STATES = ("COMPLETE", "NEEDS_VERIFICATION", "APPROVAL_REQUEST", "NEEDS_INPUT", "BLOCKED")
PHASES = ("framing", "investigating", "planning", "executing", "verifying")

# A field is a type, a tuple of its allowed words, or a table of fields.
FORM: Json = {
    "agent_status": {
        "agent_state": ("IN_PROGRESS", *CLOSING_STATES),
        "pending_steps": list,
        "next_action": str,
    },
    "evidence_report": {
        **dict.fromkeys(("patterns_checked", "files_checked", "commands_run", "key_outputs"), list),
        **dict.fromkeys(("verbatim_outputs", "cross_layer_impacts", "open_gaps"), list),
        "verification": {
            "result": ("pass", "fail"),
            "type": ("command", "code", "semantic", "self_review"),
            "command": str,
            "requires_human": bool,
            "reviewed": object,
        },
    },
    "conclusion": str,
    "user_facing_summary": str,
    "work_phase": PHASES,
    "approval_request": dict.fromkeys(
        ("approval_id", "operation", "exact_content", "scope", "risk_level", "rollback", "verification"), str
    ),
    "failure_report": {
        **dict.fromkeys(("attempted", "symptom", "component"), str),
        "evidence": object,
        "severity": ("info", "warning", "error"),
    },
    "consolidation_report": {
        "ownership_assessment": ("owned_here", "cross_surface_dependency", "not_my_surface"),
        **dict.fromkeys(("confirmed_findings", "suspected_findings", "conflicts", "open_gaps"), list),
        "next_best_agent": str,
    },
    "memory_delta": list,
    "update_contracts": list,
}

_TYPE_NAMES = {list: 'a list, such as ["one", "two"]', str: "text", bool: "true or false"}
_CODES = {"agent_status.agent_state": "PLAN_STATUS", "work_phase": "WORK_PHASE_SHAPE"}
_NEEDED_BY_TYPE = {
    "command": "command",
    "code": "command",
    "semantic": "requires_human",
    "self_review": "reviewed",
}


class Problem(NamedTuple):
    code: str
    field: str
    message: str


def refusal(problems: Sequence[Problem], hint: str) -> Refused:
    return Refused("\n".join(f"{code} {field}: {message}" for code, field, message in problems), hint)


def shape_of(path: str) -> Any:
    """None when there is no such field."""
    return value_at(FORM, path)


def value_at(document: Any, path: str) -> Any:
    for name in path.split("."):
        document = document.get(name) if isinstance(document, dict) else None
    return document


def patch_for(path: str, value: Any) -> Json:
    for name in reversed(path.split(".")):
        value = {name: value}
    return dict(value)


def problems_in_write(patch: Json, can_write: Sequence[str]) -> list[Problem]:
    return [*_misfits(patch, FORM, ""), *_bad_updates(patch.get("update_contracts"), can_write)]


def _misfits(given: Json, form: Json, above: str) -> Iterator[Problem]:
    for name, value in given.items():
        path, shape = above + name, form.get(name)
        if shape is None:
            yield unknown_field(path)
        elif isinstance(shape, dict) and isinstance(value, dict):
            yield from _misfits(value, shape, f"{path}.")
        elif isinstance(shape, dict):
            if value is not None:
                yield Problem("FIELD_TYPE", path, f"must be an object, with any of {', '.join(shape)}")
        elif isinstance(shape, tuple):
            if value not in shape:
                near = _nearest(str(value).lower(), {word.lower(): word for word in shape})
                advice = f"did you mean {near}? " if near else ""
                yield Problem(
                    _CODES.get(path, "FIELD_TYPE"), path, f"{advice}It is one of {', '.join(shape)}"
                )
        elif value is not None and not isinstance(value, shape):
            yield Problem("FIELD_TYPE", path, f"must be {_TYPE_NAMES[shape]}")


def unknown_field(path: str) -> Problem:
    name = path.rpartition(".")[2]
    if homes := [known for known in _paths(FORM) if known == path or known.rpartition(".")[2] == name]:
        return Problem("MISPLACED_KEY", path, f"it belongs at {' or '.join(homes)}, as nested objects")
    names = {known: known for known in _paths(FORM)}
    near = _nearest(path, names) or _nearest(name, {known.rpartition(".")[2]: known for known in names})
    return Problem(
        "UNKNOWN_FIELD",
        path,
        f"did you mean {near}?" if near else f"the top-level fields are {', '.join(FORM)}",
    )


def _bad_updates(updates: Any, can_write: Sequence[str]) -> Iterator[Problem]:
    for update in updates if isinstance(updates, list) else ():
        if not (
            isinstance(update, dict)
            and set(update) == {"contract", "payload"}
            and isinstance(update["payload"], dict)
        ):
            yield Problem(
                "FIELD_TYPE", "update_contracts", 'each item is {"contract": "SECTION", "payload": {...}}'
            )
        elif update["contract"] not in can_write:
            allowed = ", ".join(can_write) or "none, in this turn"
            yield Problem(
                "FIELD_TYPE",
                "update_contracts",
                f"{update['contract']} is not yours to write. Yours: {allowed}",
            )


def problems_at_close(
    document: Json, spans_fields: bool, is_approval: Callable[[str], bool]
) -> list[Problem]:
    """All together, so that the order of writes never matters."""
    problems = []

    def require(holds: object, code: str, path: str, message: str) -> None:
        if not holds:
            problems.append(Problem(code, path, message))

    def at(path: str) -> Any:
        return found.strip() if isinstance(found := value_at(document, path), str) else found

    state, action = at(path := "agent_status.agent_state"), at("agent_status.next_action")
    require(state in CLOSING_STATES, "MISSING_FIELD", path, f"set it to one of {', '.join(CLOSING_STATES)}")
    require(action, "MISSING_FIELD", "agent_status.next_action", "say what happens next, or `done`")
    if state == "COMPLETE":
        require(
            not at(path := "agent_status.pending_steps"),
            "COMPLETE_SHAPE",
            path,
            "must be [] to close COMPLETE",
        )
        require(
            not action or action.lower() == "done",
            "COMPLETE_SHAPE",
            "agent_status.next_action",
            "must be `done`",
        )
        result = at(path := "evidence_report.verification.result")
        require(
            result == "pass",
            "VERIFICATION_RESULT",
            path,
            "COMPLETE needs `pass`. If you could not verify, close in another state",
        )
    if needed := _NEEDED_BY_TYPE.get(kind := at("evidence_report.verification.type")):
        given = at(path := f"evidence_report.verification.{needed}")
        require(
            given not in (None, ""), "VERIFICATION_SHAPE", path, f"a verification of type {kind} needs it"
        )
    if state == "APPROVAL_REQUEST":
        approval = at(path := "approval_request.approval_id")
        require(
            approval and is_approval(approval),
            "APPROVAL_REQUEST_SHAPE",
            path,
            "give the approval_id that the denial named",
        )
        require(
            not approval or at(path := "approval_request.exact_content"),
            "APPROVAL_REQUEST_SHAPE",
            path,
            "give the exact command",
        )
    for name in ("attempted", "symptom", "evidence") if at("failure_report") else ():
        require(
            at(path := f"failure_report.{name}"), "FAILURE_REPORT_SHAPE", path, "a failure report needs it"
        )
    if spans_fields:
        path = "consolidation_report.ownership_assessment"
        require(at(path), "MISSING_FIELD", path, "this dispatch spans fields, so say whose the matter is")
    return problems


def _paths(form: Json, above: str = "") -> Iterator[str]:
    for name, shape in form.items():
        yield above + name
        if isinstance(shape, dict):
            yield from _paths(shape, f"{above}{name}.")


def _nearest(given: str, known: dict[str, str]) -> str | None:
    return next((known[near] for near in difflib.get_close_matches(given[:100], known, n=1)), None)
