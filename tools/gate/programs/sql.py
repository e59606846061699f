"""Tells SQL that only reads from SQL that may change something, across the common dialects."""

import re

from gaia.tools.gate.catalog import among
from gaia.tools.gate.shell.values import UNKNOWN, bounded

_LEXEME = r"""(?s)'(?:[^']|'')*+'|"(?:[^"]|"")*+"|`[^`]*`|--(?=\s)[^\n]*|/\*(?![!+M]).*?\*/"""
# Where dialects disagree on what is quoted or commented out, text could hide a statement.
_AMBIGUOUS = r"""['"`\\]|#(?!>)|\$\w*\$|/\*|--"""
_CLIENT_COMMAND = r"(?m)^[ \t]*([\\.][^\s;]+)([^\n]*)"


def sql_rule(sql: str) -> str:
    sql = bounded(sql)
    commands: list[tuple[str, str]] = re.findall(_CLIENT_COMMAND, sql)
    escapes = bool(re.search(r"""\\['"]|/\*(?:(?!\*/)[\s\S]){0,2000}/\*""", sql))
    code = re.sub(_LEXEME, lambda found: " " if found[0][0] in "-/" else " quoted ", sql)
    code = re.sub(r"\\[Gg](?=\s*(;|$))", ";", re.sub(_CLIENT_COMMAND, ";", code)).lower()
    if re.search(r"\bdrop\s+(database|keyspace|schema\b[^;]*\bcascade)\b", code):
        return "drop-database"
    if UNKNOWN in sql or escapes or re.search(_AMBIGUOUS, code):
        return "database-write"
    plain = all(
        name in among("client-reads") and not re.search(r"[`\\|;]\s*\S", rest) for name, rest in commands
    )
    return "database-read" if plain and all(map(_only_reads, code.split(";"))) else "database-write"


def _only_reads(statement: str) -> bool:
    words = re.findall(r"\w+", statement)
    if words[:1] == ["use"]:  # MySQL's client ends it at the line's end, without a semicolon.
        return len(statement.split()) <= 2
    if not words or words[0] == "show" or among("sql-transactions").exact.issuperset(words):
        return among("sql-writes").exact.isdisjoint(words[3:])
    if words[0] == "pragma":
        name = words[1] if len(words) > 1 else ""
        return "=" not in statement and name in among("pragma-lookups" if len(words) > 2 else "pragma-reads")
    if words[0] == "set":
        alone = "=" not in statement.partition(",")[2]
        return alone and len(words) > 1 and words[1] in ("search_path", "statement_timeout", "names")
    if words[0] == "explain" and "analyze" not in words and "analyse" not in words:
        return True
    calls = re.findall(r"\b(\w++)\s*\(", statement)
    return (
        words[0] in among("sql-reads")
        and among("sql-writes").exact.isdisjoint(words)
        and all(name in among("sql-functions") for name in calls)
    )
