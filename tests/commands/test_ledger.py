import json
import signal

from support.transcripts import Lines


def test_the_log_is_filtered_and_paged(sample):
    def positions(*flags):
        return [event["position"] for event in sample.json("log", *flags)]

    end = sample.api.checkpoint().size
    assert positions("-n", "2") == [end - 1, end]
    assert positions("--after", "2", "-n", "2") == [3, 4]
    for flags, where in (
        (("--session", "5f0c", "--topic", "tool"), "session_id LIKE '5f0c%' AND topic LIKE 'tool%'"),
        (("--actor", "person", "--until", "2026-09-15"), "actor LIKE 'person%' AND ts < '2026-09-16'"),
    ):
        assert (
            positions(*flags) == sample.column(f"SELECT position FROM events WHERE {where} ORDER BY 1") != []
        )


def test_following_prints_each_new_event_once_and_ends_quietly(box):
    lines = Lines().prompt("one")
    lines.write(box.claude)
    box.ingest()
    with box.spawn("log", "--follow", "--json", "--topic", "message") as following:
        try:
            for text in ("one", "two"):
                assert json.loads(following.stdout.readline())["body"] == {"text": text}
                lines.prompt("two").write(box.claude)
        finally:
            following.send_signal(signal.SIGINT)
        assert (following.wait(), following.stderr.read()) == (130, "")
