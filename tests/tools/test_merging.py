from gaia.tools.merging import deep_merge


def test_objects_merge_and_everything_else_is_replaced():
    base = {"a": {"b": 1, "c": [1, 2]}, "d": {"e": 1}, "f": 1}
    patch = {"a": {"c": [3]}, "d": None, "f": {"g": 2}}
    assert deep_merge(base, patch) == {"a": {"b": 1, "c": [3]}, "d": None, "f": {"g": 2}}
    assert base == {"a": {"b": 1, "c": [1, 2]}, "d": {"e": 1}, "f": 1}
