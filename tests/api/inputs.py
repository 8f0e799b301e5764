from tests.binning.running import loans

BINNING = {
    "kind": "binning",
    "parties": ["a", "b"],
    "dataset": "rows",
    "id": "customer",
    "label": "bad",
    "special": {"late": [-9]},
    "select": {"max_corr": 0.7},
    "encode": "woe",
}


def halves():
    """Two parties' rows, whose indexes are out of order."""
    rows = loans(3000).sample(frac=1, random_state=0)
    return {"a": rows[:1000], "b": rows[1000:]}
