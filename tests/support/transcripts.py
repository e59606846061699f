"""Small transcripts, line by line."""

import json
import uuid
from datetime import datetime, timedelta

SESSION = "0b5e55ed-1111-4222-8333-444455556666"
SONNET = "claude-sonnet-4-5"


class Lines:
    def __init__(self, session=SESSION, cwd="/home/dev/shop", start="2026-09-14T09:00:00+00:00", **common):
        self.session, self.clock, self.lines = session, datetime.fromisoformat(start), []
        self.common = {"sessionId": session, "cwd": cwd, "gitBranch": "main", **common}

    def add(self, kind, **fields):
        self.clock += timedelta(seconds=1)
        own = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{self.common}{self.clock}"))
        parent = self.lines[-1].get("uuid") if self.lines else None
        line = {"parentUuid": parent, "type": kind, "uuid": own, "timestamp": self.clock.isoformat()}
        self.lines.append(line | self.common | fields)
        return self

    def at(self, moment):
        self.clock = datetime.fromisoformat(moment) - timedelta(seconds=1)
        return self

    def prompt(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def respond(self, block, model=SONNET, request=None, **usage):
        request = request or f"msg_{uuid.uuid5(uuid.NAMESPACE_URL, f'{self.common}{self.clock}').hex}"
        usage = usage or {"input_tokens": 1000, "output_tokens": 200}
        return self.add(
            "assistant", message={"id": request, "model": model, "content": [block], "usage": usage}
        )

    def reply(self, text="Done.", **how):
        return self.respond({"type": "text", "text": text}, **how)

    def call(self, call_id, tool="Bash", **given):
        return self.respond({"type": "tool_use", "id": call_id, "name": tool, "input": given})

    def result(self, call_id, output="ok", is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": is_error}
        return self.prompt([block], **fields)

    def text(self):
        return "".join(json.dumps(line) + "\n" for line in self.lines)

    def write(self, claude, name=None):
        path = claude / "projects" / "-home-dev" / f"{name or self.session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text())
        return path


def subagent(agent, start, session=SESSION):
    return Lines(session, start=start, isSidechain=True, agentId=agent)
