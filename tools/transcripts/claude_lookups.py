"""Two facts that a hook needs at once, and that Claude Code puts only in its files."""

import os
from pathlib import Path

from gaia.tools.transcripts import claude_content as content
from gaia.tools.transcripts.facts import Json, Tally
from gaia.tools.transcripts.files import read_meta
from gaia.tools.transcripts.lines import read_records

_TAIL_BYTES = 1024 * 1024


def dispatch_call(transcript: str, agent_id: str) -> str | None:
    if not transcript or "\0" in transcript + agent_id:
        return None
    found = read_meta(Path(transcript.removesuffix(".jsonl"), "subagents", f"agent-{agent_id}.jsonl")).get(
        "toolUseId"
    )
    return found if isinstance(found, str) else None


def ending_of_call(transcript: str, call_id: str) -> Json | None:
    """From the parsed `user` line: an attachment before it echoes a hook's own reply under the same key."""
    if not os.path.isfile(transcript):
        return None
    with open(transcript, "rb") as file:
        for _, lines in read_records(file, max(0, os.path.getsize(transcript) - _TAIL_BYTES), Tally()):
            for line in lines:
                is_result = line.get("type") == "user" and isinstance(message := line.get("message"), dict)
                for block in content.blocks_of(message) if is_result else ():  # type: ignore[arg-type]
                    if block.get("tool_use_id") == call_id:
                        return content.ending_of(line, block, content.text_of(block.get("content")))
    return None
