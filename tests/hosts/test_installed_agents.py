from support.scripted_claude import MAIN, dispatch, say, use


def test_the_host_finds_the_orchestrator_a_specialist_and_their_skills_through_the_links(box, play):
    box.gaia("install", "--channel", "package")
    script = {
        MAIN: [use("Skill", skill="dispatch"), dispatch("developer", "JOB project=none"), say("done")],
        "JOB": [say("nothing to do")] * 5,
    }
    result = play(script)
    assert result.shown(MAIN, "You are the one the user talks to") and result.shown(
        MAIN, "# Write a dispatch"
    )
    assert result.shown("JOB", "You change and explain application code") and result.shown(
        "JOB", "# Run a turn"
    )
