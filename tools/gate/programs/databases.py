"""Database clients: finds the statements that each carries."""

import re

from gaia.tools.gate.call import Call
from gaia.tools.gate.catalog import among
from gaia.tools.gate.programs.sql import sql_rule
from gaia.tools.gate.shell.values import UNKNOWN, bounded

_STATEMENT_OPTIONS = {
    "psql": ("-c", "--command"),
    "mysql": ("-e", "--execute", "--init-command"),
    "mariadb": ("-e", "--execute", "--init-command"),
    "clickhouse-client": ("-q", "--query"),
    "cqlsh": ("-e", "--execute"),
    "cockroach": ("-e", "--execute"),
    "sqlcmd": ("-Q", "-q"),
    "sqlite3": ("-cmd",),
    "duckdb": ("-c", "-s", "-cmd"),
}


def _sql_client(call: Call) -> str | None:
    options = call.options
    if call.name == "cockroach" and options.operands != ("sql",):
        return None
    statements = options.values(*_STATEMENT_OPTIONS[call.name])
    if call.name in ("sqlite3", "duckdb"):
        statements += options.operands[1:]
    if call.name == "psql" and options.has("-l", "--list") and not statements:
        return "database-read"
    if not statements or options.has("-cmd", "--init-command"):
        statements.append(call.stdin)
    rules = {sql_rule(statement) for statement in statements}
    if _hides_statement(call, statements):
        rules.add("database-write")
    drops_schema = any(re.match(r"(?i)\s*drop\s+schema\b", statement) for statement in statements)
    if "drop-database" in rules or (drops_schema and call.name in ("mysql", "mariadb")):
        return "drop-database"
    for path in re.findall(r"'([^'\n]+)'", " ".join(statements)) if call.name == "duckdb" else ():
        call.reads(path)
    # T-SQL needs no semicolon between statements, so the first word proves nothing.
    return "database-read" if rules == {"database-read"} and call.name != "sqlcmd" else "database-write"


def _hides_statement(call: Call, statements: list[str]) -> bool:
    if call.name == "psql":  # A variable is pasted into the statement.
        settings = call.options.values("-v", "--set", "--variable")
        return not all(re.fullmatch(r"\w+=[\w.:-]*", setting) for setting in settings)
    # MySQL's backslash commands are not psql's, and the rest of their line runs.
    return call.name in ("mysql", "mariadb") and any(re.search(r"(?m)^\s*\\[^Gg]", s) for s in statements)


def _redis(call: Call) -> None:
    words = call.options.operands
    if not words and UNKNOWN not in call.stdin and call.stdin.strip().count("\n") == 0:
        words = tuple(call.stdin.split())
    call.options = call.options._replace(operands=tuple(word.lower() for word in words))


def _mongo(call: Call) -> str:
    script = bounded("\n".join(call.options.values("--eval")) or call.stdin)
    code = re.sub(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", "0", script)
    if re.search(r"\bdropDatabase\s*\(", code):
        return "drop-database"
    calls = re.findall(r"(?<!\w)(\w*+)\s*\(", code)
    hidden = UNKNOWN in script or re.search(r"\$out|\$merge|\$function|[`\\]|=|/\*|//", script)
    files = any(word.endswith(".js") for word in call.options.operands) or call.options.has("-f", "--file")
    reads = not hidden and not files and all(name in among("mongo-reads") for name in calls)
    return "database-read" if reads else "database-write"


def _bq(call: Call) -> str | None:
    operands = call.options.operands
    if operands[:1] != ("query",) or call.options.has("--dry_run", "--destination_table"):
        return None
    return sql_rule(" ".join(operands[1:]) or call.stdin)


HANDLERS = {
    " ".join(_STATEMENT_OPTIONS): _sql_client,
    "redis-cli valkey-cli": _redis,
    "mongosh mongo": _mongo,
    "bq": _bq,
}
