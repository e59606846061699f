"""The views that people query. Their names and columns are public: add to them, and never take away."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from gaia.projections.queries.prices import AGENT_NAME, COST_USD, PRICE_FITS


class Column(NamedTuple):
    name: str
    doc: str
    expression: str = ""


@dataclass(frozen=True)
class View:
    """`source` names each mirror as `stored.<name>`, and calls the main one `r`."""

    name: str
    doc: str
    source: str
    columns: tuple[Column, ...]

    @property
    def sql(self) -> str:
        columns = (f'{column.expression or f"r.{column.name}"} AS "{column.name}"' for column in self.columns)
        return f"SELECT {', '.join(columns)} FROM {self.source}"

    @property
    def mirrors(self) -> set[str]:
        return set(re.findall(r"stored\.(\w+)", self.source))


def _time(name: str, doc: str, ms: str = "r.at_ms") -> Column:
    return Column(name, doc, f"make_timestamptz({ms} * 1000)")


_SESSION = Column("session_id", "The session.")
_AGENT_ID = Column("agent_id", "The subagent, or NULL for the main agent.")
_AGENT = Column("agent", "`main`, the subagent's type, or `subagent` when the host did not say.", AGENT_NAME)
_PROJECT = Column("project", "The session's project.", "s.project")
_POSITION = Column("position", "The event's place in the log, from 1.")
_CONTEXT = """
    LEFT JOIN stored.places s ON s.session_id = r.session_id
    LEFT JOIN stored.agents a ON a.session_id = r.session_id AND a.agent_id = r.agent_id
"""

VIEWS = (
    View(
        "events",
        "The log itself: one row for each event.",
        "stored.events r",
        (
            _POSITION,
            _time("ts", "When it happened."),
            Column("topic", "Its kind and version, such as `tool.called.v1`."),
            Column("session_id", "The session, if it belongs to one."),
            Column("actor", "Who did it: `person`, `agent` or `host`, and after a colon which."),
            Column("data", "Its other fields.", "r.data::JSON"),
            Column("body", "Its free text, or NULL when it has none.", "r.body::JSON"),
            Column("cause", "The id of what led to it."),
            _time("recorded_at", "When Gaia recorded it.", "r.recorded_ms"),
            Column("stream", "The stream that it belongs to."),
            Column("version", "Its number in that stream."),
        ),
    ),
    View(
        "sessions",
        "One row for each session.",
        "stored.sessions r",
        (
            Column("session_id", "The host's id for it."),
            Column("host", "`claude-code`."),
            Column("project", "The name of the folder that it began in."),
            Column("branch", "The git branch that it began on."),
            _time("started_at", "Its first entry.", "r.started_ms"),
            Column("title", "The host's title for it, or else its first prompt."),
            _time("ended_at", "Its latest entry.", "r.ended_ms"),
            Column("folder", "The folder that it began in."),
            Column("forked_from", "The session that it copied, where the host says so."),
            Column("host_version", "The host's release."),
        ),
    ),
    View(
        "agents",
        "One row for each subagent whose type or dispatch is known.",
        "stored.agents r",
        (
            _SESSION,
            Column("agent_id", "The host's id for it."),
            Column("agent", "Its type.", "coalesce(r.name, 'subagent')"),
            Column("task", "The few words that its dispatch was described in."),
            Column("call_id", "The tool call that dispatched it."),
        ),
    ),
    View(
        "messages",
        "Prompts and replies. One that a fork copied shows once, in the session that it came from.",
        f"""stored.messages r {_CONTEXT} WHERE r.position IN (
            SELECT arg_min(position, (claim, position)) FROM stored.messages
            WHERE coalesce(superseded, 0) = 0 GROUP BY message_id, at_ms
        )""",
        (
            _SESSION,
            _AGENT_ID,
            _time("ts", "When it was written."),
            Column("role", "`user`, `assistant`, or `system` for text that the host put in."),
            Column("text", "What was said, with secrets masked."),
            _AGENT,
            _PROJECT,
            Column("message_id", "The host's id for it."),
            _POSITION,
        ),
    ),
    View(
        "tool_calls",
        "Tool calls with their results. One that a fork copied shows once.",
        f"""stored.tool_calls r {_CONTEXT} WHERE r.id IN (
            SELECT arg_min(id, (claim, position)) FROM stored.tool_calls WHERE position IS NOT NULL
            GROUP BY call_id, at_ms
        )""",
        (
            _SESSION,
            _AGENT_ID,
            _time("ts", "When it was asked for."),
            Column("tool", "The tool's name."),
            Column("command", "The shell command, if it is one."),
            Column("verdict", "`allow`, `ask` or `deny`, or NULL if the gate did not judge it."),
            Column("rule", "The rule that decided."),
            Column("approval_id", "The approval that it needed."),
            Column(
                "outcome",
                "`executed`, `failed`, `refused`, `interrupted`, `backgrounded` (still running), or NULL.",
                "coalesce(r.outcome, if(r.verdict = 'deny', 'refused', NULL))",
            ),
            Column("tier", "`T0` to `T3`, or `blocked`."),
            Column("exit_code", "Of a command that failed."),
            Column("input", "All that the tool was given.", "r.input::JSON"),
            Column("output", "What it returned. Of a long one, both ends."),
            Column(
                "duration_ms", "From call to result, any wait for a person included.", "r.ended_ms - r.at_ms"
            ),
            _AGENT,
            _PROJECT,
            Column("call_id", "The host's id for it."),
            _POSITION,
        ),
    ),
    View(
        "approvals",
        "One row for each change that needed consent, whether a person, a grant, a rule or a profile gave it.",
        "stored.approvals r",
        (
            Column("approval_id", "`P-` and 32 hex digits."),
            _SESSION,
            Column("agent", "Who asked: `main`, or the subagent's type."),
            Column("command", "What was asked for. The commands of a set are on a line each."),
            Column(
                "state", "`pending`, `orphaned`, `expired`, `approved`, `rejected`, `revoked` or `replaced`."
            ),
            Column("decided_by", "The person, the author of the grant, rule or profile, or `unverified`."),
            Column("decided_via", "The channel, such as `host-dialog`, `terminal` or `grant`."),
            _time("decided_at", "When. For an answer in the host, when its call ended.", "r.decided_ms"),
            Column("outcome", "Of one approved: `unused`, `in_flight`, `executed`, `failed` or `no_result`."),
            _time("requested_at", "When it was asked for.", "r.requested_ms"),
            Column("kind", "`command`, `command_set`, `file_write` or `tool`."),
            Column("project", "The session's project."),
            Column("cwd", "The folder that it was to run in."),
            _AGENT_ID,
            Column("rule", "The rule that made it need consent."),
            Column("evidence", "The host's word on who answered, or which grant, rule or profile did."),
            Column("shown", "What Gaia put before the person."),
            Column("reason", "Why it was rejected or revoked, if that was said."),
            Column(
                "imported",
                "True when the host asked by itself, and Gaia found that in a transcript.",
                "r.imported = 1",
            ),
        ),
    ),
    View(
        "workspaces",
        "One row for each declared workspace.",
        "stored.workspaces r",
        (
            Column("name", "Its name."),
            Column("path", "Its folder."),
            Column("declared_by", "The person who declared it.", "r.author"),
            _time("declared_at", "When.", "r.declared_ms"),
        ),
    ),
    View(
        "projects",
        "One row for each project that a scan has found.",
        "stored.projects r",
        (
            Column("project_id", "`prj-` and 12 hex digits. It survives every move."),
            Column("name", "The name of its folder."),
            Column("workspace", "The workspace that owns it."),
            Column("group_path", "Its group: the path between the workspace and it, or NULL."),
            Column("path", "Its folder, or the last one that it had."),
            Column("remote", "Its `origin` as `host/path`, or NULL."),
            Column("missing", "True when no clone of it is left.", "r.missing = 1"),
            Column("copies", "The folders of its other clones.", "r.copies::JSON::VARCHAR[]"),
            Column("languages", "The languages of its files.", "r.languages::JSON::VARCHAR[]"),
            Column("frameworks", "The frameworks that it depends on.", "r.frameworks::JSON::VARCHAR[]"),
            Column("infrastructure", "Its infrastructure tools.", "r.infrastructure::JSON::VARCHAR[]"),
            Column("default_branch", "The default branch of its remote, where the clone knows it."),
            _time("found_at", "When a scan first met it.", "r.found_ms"),
        ),
    ),
    View(
        "contracts",
        "One row for each specialist's turn.",
        "stored.contracts r",
        (
            Column("contract_id", "Its id."),
            _SESSION,
            Column("agent", "The specialist."),
            Column("goal", "What it was dispatched to do."),
            Column("state", "`DISPATCHED`, `IN_PROGRESS`, or the state that it was finalized in."),
            Column(
                "cut_reason", "If it ended unfinalized: `never_finalized`, `reaped` or `salvaged_truncation`."
            ),
            Column("number", "Its short number."),
            Column("harness_id", "The host's id for the subagent, which other views call `agent_id`."),
            Column("kind", "`dispatch`, `continuation` or `manual`."),
            Column("workspace", "The workspace that it worked in."),
            Column("project", "The project that it worked on."),
            Column("parent_handoff_id", "The number of the contract that it checks."),
            Column("continues_handoff_id", "The number of the contract that it follows."),
            _time("opened_at", "When it was dispatched.", "r.opened_ms"),
            _time("ended_at", "When its turn ended, or NULL while it runs.", "r.ended_ms"),
            Column(
                "cut_cause",
                "`stop_refused`, `turn_limit`, `api_error`, `killed`, `host_gone` or `not_started`.",
            ),
            Column("last_message", "What a cut turn said last."),
            Column("conclusion", "Its verdict."),
            Column("model", "The model that really ran."),
            Column("cost_usd", "What its subagent's requests cost at list price."),
            Column("document", "All that the agent wrote.", "r.document::JSON"),
        ),
    ),
    View(
        "usage",
        "One row for each request to a model, and one for each extra iteration inside a request.",
        f"stored.requests r {_CONTEXT} LEFT JOIN stored.prices p ON {PRICE_FITS}",
        (
            _SESSION,
            _AGENT_ID,
            _AGENT,
            Column("model", "The model, as the host named it."),
            _PROJECT,
            Column("branch", "The git branch at the time."),
            _time("ts", "When the response began."),
            Column("requests", "1, or 0 for an extra iteration.", "(r.part = 0)::INTEGER"),
            Column("input_tokens", "Input that was neither read from the cache nor written to it."),
            Column("output_tokens", "Output, reasoning included."),
            Column("cache_read_tokens", "Input read from the cache."),
            Column("cache_write_tokens", "Input written to the cache."),
            Column(
                "cost_usd",
                "List price in dollars, or NULL for a model with no price.",
                f"({COST_USD})::DECIMAL(38,12)",
            ),
            Column("cache_write_1h_tokens", "The part of the cache writes that is kept for an hour."),
            Column("web_searches", "Searches that the provider ran."),
            Column("speed", "`standard` or `fast`."),
            Column("request_id", "What identifies the request."),
        ),
    ),
    View(
        "prices",
        "The rates behind `usage.cost_usd`, in dollars for a million tokens.",
        "stored.prices r",
        (
            Column("model", "A model that the ledger has seen."),
            Column("speed", "`standard` or `fast`."),
            _time("valid_from", "When these rates began.", "r.from_ms"),
            Column(
                "prompt_over", "They hold for prompts of more tokens than this.", "greatest(r.prompt_over, 0)"
            ),
            Column("input", "Input.", "r.input_rate"),
            Column("output", "Output.", "r.output_rate"),
            Column("cache_read", "Cache reads.", "r.cache_read_rate"),
            Column("cache_write", "Five-minute cache writes.", "r.cache_write_5m_rate"),
            Column("cache_write_1h", "One-hour cache writes.", "r.cache_write_1h_rate"),
            Column("web_search", "A thousand web searches.", "r.web_search_rate"),
            Column("source", "`genai-prices` or `prices.toml`."),
        ),
    ),
)


def views_named_in(query: str) -> list[View]:
    """Only these are loaded. Too many costs time; too few would be wrong, so a computed name loads them all."""
    words = set(re.findall(r"\w+", query.lower()))
    is_computed = words & {"query", "query_table", "json_execute_serialized_sql", "stored"}
    return [view for view in VIEWS if is_computed or view.name in words]
