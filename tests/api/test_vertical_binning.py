import fedwarren
from tests.vertical.cases import JOB, pair


def test_each_party_transforms_its_own_selected_columns():
    tables = pair()
    tables["bank"]["bill"] = 1.0  # useless, with the name of the telco's best
    tables["bank"]["hint"] = tables["bank"]["bad"].fillna(0) + tables["bank"]["age"] / 40
    job = JOB | {"parties": list(tables), "share_woe": True, "select": {"min_iv": 0.3}}
    results = fedwarren.run(job, tables, allow=["label-counts", "exact-counts"])
    for party, result in results.items():
        bins = results["bank"]["bins"].query("party == @party")
        kept = results["bank"]["features"].query("party == @party and selected")["feature"]
        transformer = result.transformer(selected_only=True).set_output(transform="pandas")
        encoded = transformer.fit_transform(tables[party])
        assert list(encoded) == list(kept) and ("bill" in encoded) == (party == "telco")
        for name in kept:
            assert set(encoded[name]) == set(bins[bins["feature"] == name]["woe"])
