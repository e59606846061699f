import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from gaia.tools.install.entries import EVENTS, find_hooks, hooks_for
from gaia.tools.install.merge import (
    add_exclusion,
    blanks_in,
    put_in,
    remove_exclusion,
    restore_agent,
    set_agent,
    take_out,
)
from gaia.tools.install.places import Place

HOOKS = hooks_for(Place(Path("/São Paulo")), "gate", Path("/data"))
STATUS_LINE = {"type": "command", "command": "/p/.claude/gaia-bin/gaia statusline"}

words = st.text('a é"\\{}[],:\n', max_size=4)
anything = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)
groups = st.lists(st.fixed_dictionaries({"hooks": st.lists(anything, max_size=2)}), max_size=2)
events = st.dictionaries(st.sampled_from([*EVENTS[:3], "Stop"]), groups)
sandboxes = st.fixed_dictionaries(
    {}, optional={"enabled": st.booleans(), "excludedCommands": st.lists(words, max_size=2)}
)
settings = st.fixed_dictionaries(
    {},
    optional={
        "env": anything,
        "agent": st.none() | words,
        "hooks": events,
        "sandbox": sandboxes,
        "model": words,
    },
)


def laid_out(value, gap):
    if isinstance(value, dict):
        items = [f"{gap()}{json.dumps(key)}{gap()}:{laid_out(item, gap)}" for key, item in value.items()]
        return f"{gap()}{{{','.join(items) or gap()}}}{gap()}"
    if isinstance(value, list):
        return f"{gap()}[{','.join(laid_out(item, gap) for item in value) or gap()}]{gap()}"
    return gap() + json.dumps(value, ensure_ascii=False) + gap()


@given(settings, st.randoms())
def test_any_layout_gains_each_hook_once_and_comes_back_exactly(values, random):
    text = laid_out(values, lambda: random.choice(["", "", " ", "\n", "\r\n\t", "\n    "]))
    merged = put_in(text, HOOKS, STATUS_LINE)
    assert sorted(hook.event for hook in find_hooks(json.loads(merged))) == sorted(EVENTS)
    assert take_out(merged, blanks_in(text)) == text


@given(settings, st.randoms())
def test_any_layout_gains_the_orchestrator_and_the_exclusion_and_comes_back_exactly(values, random):
    text = laid_out(values, lambda: random.choice(["", "", " ", "\n", "\r\n\t", "\n    "]))
    merged, before = set_agent(put_in(text, HOOKS, STATUS_LINE))
    merged, blanks = add_exclusion(merged), blanks_in(text)
    theirs = values.get("sandbox", {})
    assert json.loads(merged)["agent"] == "gaia-orchestrator"
    assert json.loads(merged)["sandbox"] == theirs | {
        "excludedCommands": [*theirs.get("excludedCommands", []), "gaia *"]
    }
    assert take_out(restore_agent(remove_exclusion(merged, blanks), before, blanks), blanks) == text


@given(settings, st.sampled_from([2, 4, "\t"]))
def test_what_is_added_is_indented_like_the_rest(values, indent):
    merged = put_in(json.dumps(values | {"x": 1}, indent=indent, ensure_ascii=False), HOOKS, STATUS_LINE)
    assert merged == json.dumps(json.loads(merged), indent=indent, ensure_ascii=False)


def test_of_two_equal_keys_the_one_that_the_host_reads_is_edited():
    text = '{"hooks": {"Stop": []}, "hooks": {"SessionEnd": []}}'
    merged = put_in(text, HOOKS, None)
    assert len(find_hooks(json.loads(merged))) == len(EVENTS)
    assert take_out(merged, blanks_in(text)) == text
