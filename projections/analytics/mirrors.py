"""The tables of ledger.db that DuckDB gets a copy of."""

from dataclasses import dataclass

from gaia.projections.queries import prices
from gaia.projections.queries.approvals import APPROVALS
from gaia.projections.queries.contracts import CONTRACTS
from gaia.projections.queries.sessions import SESSIONS


@dataclass(frozen=True)
class Mirror:
    """`columns` are `name TYPE`, or `name TYPE = expression` over `source`, which is read in SQLite.

    With `changed`, a test of whether a row changed after position ?1, and `key`, it is kept in the snapshot.
    Without them it is small, and is copied whole for each query.
    """

    name: str
    source: str
    columns: tuple[str, ...]
    changed: str | None = None
    key: str | None = None

    @property
    def types(self) -> dict[str, str]:
        return {column.split()[0]: column.split()[1] for column in self.columns}

    @property
    def select(self) -> str:
        expressions = (column.partition(" = ")[2] or column.split()[0] for column in self.columns)
        return f"SELECT {', '.join(expressions)} FROM {self.source}"


def _texts(names: str) -> tuple[str, ...]:
    return tuple(f"{name} VARCHAR" for name in names.split())


def _numbers(names: str) -> tuple[str, ...]:
    return tuple(f"{name} BIGINT" for name in names.split())


MIRRORS = (
    Mirror(
        "events",
        "stored_events e LEFT JOIN bodies b ON b.position = e.rowid",
        (
            "position BIGINT = e.rowid",
            "topic VARCHAR",
            "stream VARCHAR = originator_id",
            "version BIGINT = originator_version",
            *(
                f"{name} {kind} = json_extract(CAST(state AS TEXT), '$.{field}')"
                for name, kind, field in (
                    ("at_ms", "BIGINT", "at"),
                    ("recorded_ms", "BIGINT", "recorded_at"),
                    ("session_id", "VARCHAR", "session"),
                    ("actor", "VARCHAR", "actor"),
                    ("cause", "VARCHAR", "cause"),
                )
            ),
            """data VARCHAR = json_remove(
                CAST(state AS TEXT), '$.at', '$.recorded_at', '$.session', '$.actor', '$.cause', '$.body_sha256'
            )""",
            "body VARCHAR",
        ),
        changed="e.rowid > ?1",
        key="position",
    ),
    Mirror(
        "sessions",
        SESSIONS,
        (
            *_texts("session_id host host_version project folder branch forked_from title"),
            *_numbers("started_ms ended_ms"),
        ),
    ),
    Mirror("places", "sessions", _texts("session_id project folder")),
    Mirror(
        "agents",
        "agents LEFT JOIN bodies ON position = task_position",
        (*_texts("session_id agent_id name call_id"), "task VARCHAR = json_extract(body, '$.task')"),
    ),
    Mirror(
        "messages",
        "messages LEFT JOIN bodies USING (position)",
        (
            *_numbers("position at_ms claim superseded"),
            *_texts("message_id session_id agent_id role"),
            "text VARCHAR = json_extract(body, '$.text')",
        ),
        changed="position > ?1 OR superseded > ?1",
        key="position",
    ),
    Mirror(
        "tool_calls",
        """tool_calls c LEFT JOIN bodies asked ON asked.position = c.position
           LEFT JOIN bodies answered ON answered.position = c.result_position
           LEFT JOIN verdicts USING (session_id, call_id)""",
        (
            "id BIGINT = c.rowid",
            "position BIGINT = c.position",
            *_numbers("at_ms ended_ms claim exit_code"),
            *_texts("call_id session_id agent_id tool outcome verdict tier rule approval_id"),
            "command VARCHAR = CAST(json_extract(asked.body, '$.input.command') AS TEXT)",
            "input VARCHAR = json_extract(asked.body, '$.input')",
            "output VARCHAR = json_extract(answered.body, '$.output')",
        ),
        changed="changed > ?1",
        key="id",
    ),
    Mirror(
        "requests",
        "requests",
        (
            *_texts("request_id session_id agent_id branch model speed"),
            *_numbers("part at_ms input_tokens output_tokens cache_read_tokens cache_write_tokens"),
            *_numbers("cache_write_1h_tokens web_searches"),
        ),
        changed="changed > ?1",
        key="request_id",
    ),
    Mirror(
        "approvals",
        APPROVALS,
        (
            *_texts("approval_id session_id agent_id agent project cwd kind command rule state outcome"),
            *_texts("decided_by decided_via evidence shown reason"),
            *_numbers("requested_ms decided_ms imported"),
        ),
    ),
    Mirror("workspaces", "workspaces", (*_texts("name path author"), *_numbers("declared_ms"))),
    Mirror(
        "projects",
        "projects p",
        (
            *_texts("project_id name workspace group_path path remote default_branch"),
            *_texts("languages frameworks infrastructure"),
            *_numbers("found_ms missing"),
            """copies VARCHAR = (
                SELECT json_group_array(c.path) FROM project_copies c WHERE c.project_id = p.project_id
            )""",
        ),
    ),
    Mirror(
        "contracts",
        CONTRACTS,
        (
            *_texts(
                "contract_id session_id agent goal state cut_reason cut_cause harness_id kind workspace project"
            ),
            *_texts("conclusion model document last_message"),
            *_numbers("number parent_handoff_id continues_handoff_id opened_ms ended_ms"),
            "cost_usd DECIMAL(38,12)",
        ),
    ),
    Mirror(
        "prices",
        "prices",
        (
            *_texts("model speed source"),
            *_numbers(" ".join(prices.BOUNDS)),
            *(f"{rate} DECIMAL(12,6)" for rate in prices.RATES),
        ),
    ),
)
