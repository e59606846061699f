from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price

from support.transcripts import Lines

MILLION = {"input_tokens": 100_000, "output_tokens": 1_000_000}


def costs(box, *requests):
    """Each request's cost, on which SQL and the reports must agree."""
    lines = Lines()
    for model, day, usage in requests:
        lines.at(f"{day}T12:00:{len(lines.lines):02}Z").reply(model=model, **usage)
    lines.write(box.claude)
    box.ingest()
    found = box.column("SELECT cost_usd FROM usage ORDER BY second(ts)")
    assert (box.api.usage.show().total.cost_usd or 0) == pytest.approx(sum(filter(None, found)))
    return found


def test_costs_are_those_of_genai_prices_in_every_band_period_and_provider(box):
    cases = [
        (model, provider, day, read)
        for model, provider in (
            ("claude-sonnet-4-5-20250929", "anthropic"),
            ("claude-opus-4-6", "anthropic"),
            ("claude-haiku-5-5", "anthropic"),
            ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "aws"),
            ("claude-sonnet-4-5@20250929", "google"),
        )
        for day in ("2026-03-12", "2026-03-13")
        for read in (50_000, 197_000, 197_001)
    ]
    usage = {"input_tokens": 1000, "output_tokens": 700, "cache_creation_input_tokens": 2000}
    found = costs(
        box, *((model, day, usage | {"cache_read_input_tokens": read}) for model, _, day, read in cases)
    )
    expected = [
        calc_price(
            Usage(
                input_tokens=3000 + read, output_tokens=700, cache_write_tokens=2000, cache_read_tokens=read
            ),
            model,
            provider_id=provider,
            genai_request_timestamp=datetime.fromisoformat(day).replace(tzinfo=UTC),
        ).total_price
        for model, provider, day, read in cases
    ]
    assert found == pytest.approx([float(price) for price in expected])


def test_hour_long_writes_searches_fast_mode_and_the_gaps_in_the_list_are_priced(box):
    split = {"cache_creation": {"ephemeral_5m_input_tokens": 10_000, "ephemeral_1h_input_tokens": 10_000}}
    assert costs(
        box,
        ("claude-sonnet-4-5", "2026-09-01", split),
        (
            "claude-opus-5",
            "2026-09-01",
            {"output_tokens": 1_000_000, "server_tool_use": {"web_search_requests": 3}},
        ),
        ("claude-opus-5", "2026-09-01", MILLION | {"speed": "fast"}),
        ("claude-opus-4-7", "2026-09-01", MILLION | {"speed": "fast"}),
        ("claude-sonnet-4-20250514", "2026-09-01", {"input_tokens": 1_000_000, "output_tokens": 1_000_000}),
    ) == [0.0375 + 0.06, 25.03, 51, 153, 28.5]


def test_an_unpriced_model_is_named_and_never_free(box):
    assert costs(box, ("acme-9", "2026-09-01", MILLION), ("claude-opus-5", "2026-09-02", MILLION)) == [
        None,
        25.5,
    ]
    report = box.json("usage", "daily")
    assert [row["cost_usd"] for row in report["rows"]] == [None, 25.5]
    assert report["total"]["unpriced_models"] == ["acme-9"]
    assert [(entry.cost_usd, entry.unpriced_model) for entry in box.api.replay("0b5e")] == [
        (None, "acme-9"),
        (25.5, None),
    ]
    for command in (("usage", "daily"), ("sessions",), ("replay", "0b5e")):
        assert "leaves out acme-9" in box.gaia(*command)


def test_the_users_rows_win_from_their_date_and_reprice_the_past(box):
    requests = [
        (model, day, MILLION) for model in ("acme-9", "claude-opus-5") for day in ("2026-09-01", "2026-09-20")
    ]
    assert costs(box, *requests) == [None, None, 25.5, 25.5]
    rows = """
        [[price]]
        model = "acme-*"
        input = 10
        output = 2.5

        [[price]]
        model = "claude-opus-5"
        since = 2026-09-10
        input = 0
        output = 1
    """
    box.configure(rows.replace("\n", "\r\n").encode("utf-8-sig"), "prices.toml")
    assert costs(box, *requests) == [3.5, 3.5, 25.5, 1]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ('[[price]]\nmodel = "x"\ninput = 1', "price.1.output: Field required"),
        ('[[price]]\nmodel = "x"\ninput = -1\noutput = 1', "price.1.input"),
        ('[[price]]\nmodel = "x"\ninput = 1\nouptut = 1', "did you mean `output`"),
        ('[[price]]\nmodel = "x"\ninput = 1\noutput = 1\nsince = "03/04/2026"', "ambiguous"),
    ],
)
def test_a_bad_price_file_names_the_row(box, rows, cause):
    box.configure(rows, "prices.toml")
    assert cause in box.fails("usage", "daily")
