"""Claude Code's hook payloads in, and its replies out. Their shape goes no further than this module."""

from typing import Any

from gaia.hooks import moments
from gaia.hooks.envelope import Envelope
from gaia.hooks.moments import Action, Answer, Context, Moment, Unreadable
from gaia.ledger.events import Json
from gaia.tools import jsontext
from gaia.tools.transcripts import claude_content as content

_NEW_TEXT = ("content", "new_string", "new_source")


def parse(envelope: Envelope) -> tuple[Context, Moment] | None:
    """None for what Gaia has no use for. What might be a tool call is never None, however malformed."""
    try:
        payload = jsontext.loads(envelope.payload)
    except ValueError:
        payload = None
    payload = payload if isinstance(payload, dict) else {}
    session, folder = _text(payload, "session_id"), _text(payload, "cwd")
    is_placed = session is not None and folder is not None and folder.startswith("/") and "\0" not in folder
    event = _text(payload, "hook_event_name") or "PreToolUse"
    if event != "PreToolUse" and not is_placed:
        return None
    folder = folder if folder and is_placed else envelope.project_folder or "/"
    agent = _text(payload, "agent_id")
    context = Context(
        envelope.host,
        envelope.mode,
        envelope.sent_at,
        session or "unknown",
        folder,
        envelope.project_folder or folder,
        agent,
        _text(payload, "agent_type") if agent else None,  # the main agent can have a type too
        envelope.tmpdir or None,
    )
    moment = (
        _proposal(payload, context, is_placed) if event == "PreToolUse" else _moment(event, payload, context)
    )
    return (context, moment) if moment else None


def render(answer: Answer) -> Json:
    reply: Json = {"systemMessage": answer.notice} if answer.notice else {}
    if answer.verdict:
        decision = {"permissionDecision": answer.verdict, "permissionDecisionReason": answer.reason}
        reply["hookSpecificOutput"] = {"hookEventName": "PreToolUse", **decision}
    return reply


def action_of(tool: str, given: Json) -> Action | None:
    path = _text(given, "file_path") or _text(given, "notebook_path") or _text(given, "path")
    match tool:
        case "Bash" | "Monitor" if isinstance(command := given.get("command"), str):
            return moments.RunCommand(command)
        case "Read" | "NotebookRead" if path:
            return moments.ReadFiles(path)
        case "Grep":
            return moments.ReadFiles(path or ".", _text(given, "glob") or "")
        case "Glob":
            return moments.ReadFiles(path or ".", _text(given, "pattern") or "", names_only=True)
        case "Write" | "Edit" | "MultiEdit" | "NotebookEdit" if path:
            edits = [given, *(many if isinstance(many := given.get("edits"), list) else ())]
            texts = (_text(edit, name) for edit in edits if isinstance(edit, dict) for name in _NEW_TEXT)
            return moments.WriteFile(path, "\n".join(filter(None, texts)))
        case "Bash" | "Monitor" | "PowerShell" | "Read" | "Write" | "Edit" | "MultiEdit" | "NotebookEdit":
            return Unreadable(f"Gaia cannot read what this {tool} call would do")
    return moments.UseOutsideTool(tool, given) if tool.startswith("mcp__") else None


def _proposal(payload: Json, context: Context, is_placed: bool) -> Moment:
    tool, call = _text(payload, "tool_name"), _text(payload, "tool_use_id")
    given = found if isinstance(found := payload.get("tool_input"), dict) else {}
    action = action_of(tool, given) if tool else None
    if not tool or (action and not is_placed):
        action = Unreadable("The host's description of this call is malformed")
    return moments.CallProposed(call or f"unnamed-{context.at}", tool or "unknown", given, action)


def _moment(event: str, payload: Json, context: Context) -> Moment | None:
    call = _text(payload, "tool_use_id")
    match event:
        case "SessionStart" if not context.agent_id:  # a subagent that compacts sends one too
            return moments.SessionBegan(_text(payload, "source"))
        case "SessionEnd":
            return moments.SessionClosed(_text(payload, "reason"))
        case "UserPromptSubmit" if (prompt := _text(payload, "prompt")) and not content.is_from_host(prompt):
            return moments.Prompted(_text(payload, "prompt_id"), prompt)
        case "PostToolUse" if call:
            response = payload.get("tool_response")
            is_cut_short = isinstance(response, dict) and response.get("interrupted") is True
            return moments.CallEnded(call, "interrupted" if is_cut_short else "executed", _output(response))
        case "PostToolUseFailure" if call:
            error = _text(payload, "error") or ""
            outcome: Any = "interrupted" if payload.get("is_interrupt") else "failed"
            return moments.CallEnded(call, outcome, error, content.exit_code_in(error))
        case "SubagentStart" if context.agent_id:
            return moments.AgentBegan()
        case "SubagentStop" if context.agent_id:
            return moments.AgentEnded()
        case "PostCompact":
            return moments.Compacted(_text(payload, "trigger"))
    return None


def _output(response: Any) -> str:
    """A stand-in until the transcript gives what the model read. Pictures and whole files stay out."""
    if not isinstance(response, dict):
        return content.text_of(response)
    if "stdout" in response and not response.get("isImage"):
        return "\n".join(filter(None, (_text(response, "stdout"), _text(response, "stderr"))))
    return content.text_of(response.get("content"))


def _text(holder: Json, name: str) -> str | None:
    return value if isinstance(value := holder.get(name), str) and value else None
