"""Write a transcript the way Claude Code does."""

import hashlib
import uuid
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import orjson

from gaia.tools.transcripts.facts import Json


class Thread:
    """One file: a session's main conversation, or one subagent's."""

    def __init__(
        self,
        projects: Path,
        session: str,
        folder: str,
        branch: str,
        model: str,
        start: datetime,
        agent: str = "",
    ) -> None:
        self.session, self.clock = session, start
        self._projects, self._folder, self._branch, self._model, self._agent = (
            projects,
            folder,
            branch,
            model,
            agent,
        )
        name = f"{session}/subagents/agent-{agent}" if agent else session
        self._path = projects / folder.replace("/", "-") / f"{name}.jsonl"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._parent: str | None = None
        self._context = 0
        self._serial = 0

    def prompt(self, text: str) -> None:
        self._line("user", 20, message={"role": "user", "content": text})

    def reply(self, text: str) -> None:
        self._respond({"type": "text", "text": text})

    def use(self, tool: str, given: Json, output: str, *, failed: bool = False, **more: Any) -> None:
        self._result(self._call(tool, given), output, failed, **more)

    def dispatch(self, kind: str, model: str, task: str, prompt: str) -> "Subagent":
        call = self._call("Agent", {"subagent_type": kind, "description": task, "prompt": prompt})
        name = "a" + self._fresh_id()[:16]
        agent = Subagent(self._projects, self.session, self._folder, self._branch, model, self.clock, name)
        agent.caller, agent.call = self, call
        meta = {"agentType": kind, "description": task, "toolUseId": call}
        agent._path.with_suffix(".meta.json").write_bytes(orjson.dumps(meta))
        agent._line("user", 1, message={"role": "user", "content": prompt})
        return agent

    def compact(self) -> None:
        self._line(
            "system",
            30,
            subtype="compact_boundary",
            compactMetadata={"trigger": "auto", "preTokens": self._context},
        )
        self._context = 0

    def _call(self, tool: str, given: Json) -> str:
        call = f"toolu_{self._fresh_id()[:24]}"
        self._respond({"type": "tool_use", "id": call, "name": tool, "input": given})
        return call

    def _result(self, call: str, output: str, failed: bool, **more: Any) -> None:
        block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        self._line("user", 2, message={"role": "user", "content": [block]}, **more)

    def _respond(self, block: Json) -> None:
        size = len(orjson.dumps(block))
        written = 900 + 4 * size if self._context else 14_000
        usage = {"input_tokens": 4, "output_tokens": 120 + size, "cache_read_input_tokens": self._context}
        self._context += written
        message = {
            "id": f"msg_{self._fresh_id()[:24]}",
            "role": "assistant",
            "model": self._model,
            "content": [block],
        }
        self._line(
            "assistant", 4, message=message | {"usage": usage | {"cache_creation_input_tokens": written}}
        )

    def _line(self, kind: str, seconds: int, **fields: Any) -> None:
        self.clock += timedelta(seconds=seconds)
        line = {"parentUuid": self._parent, "isSidechain": bool(self._agent), "type": kind, **fields}
        self._parent = str(uuid.UUID(self._fresh_id()))
        line |= {
            "uuid": self._parent,
            "timestamp": self.clock,
            "sessionId": self.session,
            "cwd": self._folder,
        }
        line |= {"gitBranch": self._branch} | ({"agentId": self._agent} if self._agent else {})
        with self._path.open("ab") as file:
            file.write(orjson.dumps(line) + b"\n")

    def _fresh_id(self) -> str:
        self._serial += 1
        return hashlib.sha256(f"{self.session}{self._agent}{self._serial}".encode()).hexdigest()[:32]


class Subagent(Thread):
    caller: Thread
    call: str

    def finish(self, report: str) -> None:
        self.reply(report)
        self.caller.clock = self.clock
        self.caller._result(self.call, report, False, toolUseResult={"agentId": self._agent})
