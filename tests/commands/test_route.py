import pytest


def test_the_ranking_says_which_words_earned_each_point(box):
    said = box.gaia("route", "terraform", "wants to replace the bucket")
    assert said.startswith('1. platform-architect (iac): 5\n   command "terraform" +3, keyword "bucket" +2\n')
    assert "falls to developer" in box.gaia("route", "hello") and not box.data.root.exists()


def test_an_agent_of_the_users_is_ranked_by_its_description(box):
    (folder := box.project / ".claude" / "agents").mkdir(parents=True)
    (folder / "analyst.md").write_text(
        "---\nname: analyst\ndescription: Use for dbt models in Snowflake.\n---\n"
    )
    first = box.json("route", "add a dbt model")[0]
    assert (first["agent"], [why["term"] for why in first["reasons"]]) == ("analyst", ["dbt", "model"])


@pytest.mark.parametrize(
    ("text", "told"), [(" ", "Describe the work"), ("a " * 10_001, "20,000")], ids=["blank", "long"]
)
def test_a_request_that_cannot_be_routed_is_bad_usage(box, text, told):
    assert told in box.fails("route", text, code=2)
