"""The reader alone: bytes in, facts out."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gaia.ledger.catalog import TOPICS
from gaia.ledger.codec import seal_fields, to_event
from gaia.tools.config import History
from gaia.tools.projects import is_excluded, project_name
from gaia.tools.transcripts import lines as limits
from gaia.tools.transcripts.files import CURSOR, FileReader
from gaia.tools.transcripts.survey import survey
from support.transcripts import Lines


class Folder:
    """Reads what is new each time, as an import does."""

    def __init__(self, root):
        self.root, self.file, self.states = root, root / "session.jsonl", {}

    def read(self, content=None, **settings):
        if content is not None:
            self.file.write_bytes(content if isinstance(content, bytes) else content.encode())
        reader = FileReader(History(**settings), dict(self.states))
        facts = [*reader.read(survey([str(self.root)], History(**settings)).files)]
        self.states |= {fields["key"]: fields["state"] for _, kind, fields in facts if kind == CURSOR}
        self.tally = reader.tally
        return [(kind, fields) for _, kind, fields in facts if kind != CURSOR]

    def texts(self, content=None, **settings):
        return [fields["text"] for kind, fields in self.read(content, **settings) if kind == "message.sent"]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def three():
    return Lines().prompt("olá").reply("two").prompt("three")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: ("\n \n" + text.replace("\n", "\n\n")).encode(),
        lambda text: text.rstrip("\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\\u00e1", "á").encode(),
        lambda text: text.replace("+00:00", "Z").encode(),
    ],
)
def test_a_file_saved_another_way_reads_the_same(tmp_path, save):
    clean = Folder(tmp_path).read(three().text())
    assert Folder(tmp_path).read(save(three().text())) == clean


def test_bad_bytes_and_half_an_emoji_cost_only_themselves(folder):
    content = Lines().prompt("a?b").prompt("cut \ud83d").text().encode().replace(b"?", b"\xff")
    assert folder.texts(content) == ["a\ufffdb", "cut \ufffd"]
    assert folder.tally.damaged_lines == 0


def test_whole_records_are_recovered_from_a_torn_line_and_the_rest_is_counted(folder):
    one, two, last = three().text().splitlines()
    assert folder.texts(f"{one[:70]}{two}{last}\nnoise\n[1]\n{'[' * 5000}\n") == ["two", "three"]
    assert (folder.tally.recovered_lines, folder.tally.damaged_lines) == (1, 3)


def test_a_cut_last_line_waits_for_its_end(folder):
    text = three().text()
    assert folder.texts(text[:-40]) == ["olá", "two"]
    assert (folder.tally.waiting_lines, folder.tally.damaged_lines) == (1, 0)
    assert folder.texts(text) == ["three"]
    assert folder.texts() == []


def test_a_file_that_shrank_or_was_rewritten_is_read_from_its_start(folder):
    folder.read(three().text())
    assert folder.texts(Lines().prompt("short").text()) == ["short"]
    assert folder.texts(Lines().prompt("other").reply("longer").text()) == ["other", "longer"]


def test_a_line_past_the_limit_is_skipped_and_counted(folder, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 1000)
    assert folder.texts(Lines().prompt("a").prompt("x" * 3_000_000).prompt("b").text()) == ["a", "b"]
    assert folder.tally.oversized_lines == 1


def test_the_hosts_own_text_is_told_from_the_persons(folder):
    blocks = [
        {"type": "text", "text": text} for text in ("<ide_opened_file>a.py</ide_opened_file>", "Fix it")
    ]
    lines = Lines().prompt([*blocks, {"type": "image", "source": {"data": "AAAA"}}])
    lines.prompt("<command-name>/review</command-name>\n<command-args>cart</command-args>")
    lines.prompt("<task-notification>done</task-notification>").prompt("Caveat", isMeta=True)
    lines.add("attachment", attachment={"type": "queued_command", "prompt": "and this"})
    said = [
        (fields["role"], fields["text"][:18])
        for kind, fields in folder.read(lines.text())
        if "role" in fields
    ]
    assert said == [
        ("system", "<ide_opened_file>a"),
        ("user", "Fix it\n\n[image]"),
        ("user", "/review cart"),
        ("system", "<task-notification"),
        ("system", "Caveat"),
        ("user", "and this"),
    ]


def test_a_long_output_keeps_both_ends_and_says_what_was_cut(folder):
    lines = Lines().call("toolu_1").result("toolu_1", "A" * 10 + "-" * 5000 + "Z" * 10)
    assert folder.read(lines.text(), tool_output_chars=20)[-1][1]["output"] == (
        "A" * 10 + "\n[cut: 5,000 characters]\n" + "Z" * 10
    )


def test_calls_that_a_gateway_numbers_alike_stay_apart(folder):
    lines = Lines().call("call_0").result("call_0").call("call_0").result("call_0")
    ids = [fields["call_id"] for kind, fields in folder.read(lines.text()) if kind.startswith("tool.")]
    assert ids == ["call_0", "call_0", "call_0#2", "call_0#2"]


@pytest.mark.parametrize(
    ("pattern", "is_left_out"),
    [
        ("acme", True),
        ("ACME", True),
        ("ac*", True),
        ("/home/dev/clients", True),
        ("clients/*", True),
        ("cafe\u0301", True),
        *((pattern, False) for pattern in ("acm", "/home/dev/client", "")),
    ],
)
def test_a_project_is_left_out_by_name_path_or_glob(pattern, is_left_out):
    assert is_excluded("/home/dev/clients/acme/café", [pattern]) == is_left_out


def test_a_project_is_named_after_its_folder_on_any_system():
    folders = ("/home/dev/shop/", "C:\\code\\shop", "/home/dev/shop/.claude/worktrees/agent-1")
    assert {project_name(folder) for folder in folders} == {"shop"}


JUNK = st.sampled_from(
    [None, True, -1, 1e400, 2**70, 1.5, "", "x", "\x00", "\ud83d", [], [None], [{}], {}, {"type": []}]
)


def paths_in(value, path=()):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [found for key, item in members for found in ((*path, key), *paths_in(item, (*path, key)))]


@settings(max_examples=500)
@given(st.data())
def test_no_field_of_the_wrong_type_is_fatal(tmp_path_factory, data):
    usage = {
        "input_tokens": 1,
        "cache_creation": {"a": 1},
        "iterations": [{"type": "compaction", "output_tokens": 1}],
    }
    lines = Lines(forkedFrom={"sessionId": "old"}, isSidechain=False).prompt("go").reply(**usage)
    lines.call("toolu_1", "Agent", subagent_type="Plan", prompt="p")
    lines.add(
        "progress",
        parentToolUseID="toolu_1",
        data={"type": "agent_progress", "agentId": "a", "message": lines.lines[1]},
    )
    lines.result(
        "toolu_1", toolUseResult={"agentId": "a", "usage": usage}, permissionDecision={"source": "hook"}
    )
    lines.add("system", subtype="compact_boundary", compactMetadata={"preTokens": 1}).add(
        "summary", summary="s"
    )
    records = json.loads(json.dumps(lines.lines))
    for _ in range(2):
        *route, last = data.draw(st.sampled_from(paths_in(records)))
        holder = records
        for key in route:
            holder = holder[key]
        holder[last] = json.loads(json.dumps(data.draw(JUNK)))
    kinds = {topic.rpartition(".")[0]: kind for topic, kind in TOPICS.current.items()}
    facts = Folder(tmp_path_factory.mktemp("junk")).read(
        "".join(json.dumps(record) + "\n" for record in records)
    )
    for kind, fields in facts:
        topic, _, state, _, body = seal_fields(kinds[kind], fields)
        assert isinstance(to_event(topic.decode(), state, body), kinds[kind])
