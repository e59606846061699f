import shutil

import pytest

from support.transcripts import Lines


@pytest.fixture
def recorded(box):
    Lines().prompt("one").reply("two").prompt("three").reply("four").write(box.claude)
    box.ingest()
    box.api.daemon.stop()
    shutil.rmtree(box.claude)
    return box


@pytest.mark.parametrize(
    ("edit", "position", "problem"),
    [
        (
            "UPDATE stored_events SET state = replace(state, '1000', '1') WHERE rowid >= 5",
            5,
            "does not match",
        ),
        ("UPDATE stored_events SET topic = 'tool.called.v1' WHERE rowid = 3", 3, "does not match"),
        ("UPDATE stored_events SET originator_id = 'x' WHERE rowid = 4", 4, "does not match"),
        ("UPDATE stored_events SET originator_version = 'x' WHERE rowid = 4", 4, "malformed"),
        ("DELETE FROM stored_events WHERE rowid = 4", 4, "missing"),
        ("DELETE FROM stored_events WHERE rowid >= 7", 7, "missing"),
        ("INSERT INTO stored_events VALUES ('x', 1, 't', '{}')", 9, "does not match"),
        ("UPDATE tree SET hashes = zeroblob(64) WHERE position = 2", 2, "does not match"),
        ("""UPDATE bodies SET body = '{"text":"other"}' WHERE position = 6""", 6, "text was changed"),
        ("DELETE FROM bodies WHERE position = 3", 3, "text is missing"),
        ("INSERT INTO bodies VALUES (1, x'00', '{}')", 1, "text was changed"),
    ],
)
def test_the_first_bad_position_is_named(recorded, edit, position, problem):
    recorded.tamper(edit)
    result = recorded.api.verify()
    assert (result.ok, result.first_bad_position) == (False, position)
    assert problem in result.problem


def test_the_command_fails_with_the_position(recorded):
    recorded.tamper("DELETE FROM bodies WHERE position = 3")
    assert "at position 3" in recorded.fails("verify")


def test_a_cut_end_verifies_alone_but_not_against_a_checkpoint(recorded):
    checkpoint = recorded.root / "checkpoint"
    checkpoint.write_text(recorded.gaia("checkpoint"))
    cuts = (
        "stored_events WHERE rowid",
        "tree WHERE position",
        "bodies WHERE position",
        "messages WHERE position",
    )
    recorded.tamper(";".join(f"DELETE FROM {cut} > 5" for cut in cuts))
    assert recorded.api.verify().ok
    assert "covers 8 events and the ledger ends at 5" in recorded.fails("verify", "--against", checkpoint)

    Lines("another").prompt("a").reply().prompt("b").reply().write(recorded.claude)
    recorded.ingest()
    assert "history was rewritten" in recorded.fails("verify", "--against", checkpoint)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("flags", [(), ("--json",)])
def test_a_checkpoint_holds_as_the_log_grows_however_it_was_saved(recorded, encoding, flags):
    checkpoint = recorded.root / "checkpoint"
    checkpoint.write_text("\n" + recorded.gaia("checkpoint", *flags) + "\n", encoding, newline="\r\n")
    Lines("another").prompt("more").write(recorded.claude)
    recorded.ingest()
    assert recorded.api.verify(checkpoint).ok


def test_a_foreign_or_malformed_checkpoint_is_refused_by_name(recorded, sample):
    checkpoint = recorded.root / "checkpoint"
    checkpoint.write_text(sample.gaia("checkpoint"))
    assert "another ledger" in recorded.fails("verify", "--against", checkpoint)
    checkpoint.write_text("hello")
    assert "not a checkpoint" in recorded.fails("verify", "--against", checkpoint)
    assert "does not exist" in recorded.fails("verify", "--against", "nowhere")
