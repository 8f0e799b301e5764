"""Repeated jobs with `max_corr` do not count a flag inside a group."""

import numpy as np
import pandas as pd
import pytest

from tests.binning.running import column, loans, run, split
from tests.support.jobs import guard


def people(flagged_inside, months=1, rows=200):
    """Twenty people are in the group, and forty have the flag."""
    who = np.arange(rows)
    first = 20 - flagged_inside
    flag = (who >= first) & (who < first + 40)
    frame = pd.DataFrame({"who": who, "group": (who < 20) * 1, "flag": flag * 1})
    frame["y"] = who % 2 * (who >= 140) + np.isin(who, [0, 1, 30, 31])
    return frame.loc[who.repeat(months)]


def compare(parts, limit, guards, allow=()):
    """Whether one of the two features is rejected, and whether b rounded its part."""
    job = {"id": "who", "label": "y", "select": {"min_iv": 0, "max_corr": limit}}
    outcomes = run(job, parts, allow=allow, guards=guards)
    is_alike = not all(column(outcomes, "features", "selected"))
    return is_alike, outcomes["b"].facts.get("rounded_correlations", False)


def limit_between(asker, *tables):
    pooled = [pd.concat([asker, table]) for table in tables]
    return np.mean([abs(each["group"].corr(each["flag"])) for each in pooled])


@pytest.mark.parametrize("months", [1, 12])
def test_after_three_jobs_no_limit_tells_one_flagged_person_more_from_one_less(months):
    asker, tables = people(10, months), [people(inside, months) for inside in (5, 6)]
    limit, answers = limit_between(asker, *tables), []
    for table in tables:
        guards = {"b": {"rows": guard("who")}}
        answers.append([compare([asker, table], limit, guards) for _ in range(4)])
    assert answers[0][:3] == [(False, False)] * 3 and answers[1][:3] == [(True, False)] * 3
    assert answers[0][3] == answers[1][3] == (False, True)
    assert compare([asker, tables[1]], limit, guards, ["small-bins"]) == (True, False)


def test_rounding_keeps_the_selection_of_an_ordinary_job_and_a_copy_is_not_above_one():
    parts = split(loans(2000).assign(copy=lambda frame: frame["age"]), 2)
    guards = {party: {"rows": guard("customer")} for party in "ab"}

    def reasons(limit):
        job = {"id": "customer", "label": "bad", "select": {"max_corr": limit}}
        return column(run(job, parts, guards=guards), "features", "reason")

    exact = [reasons(limit) for limit in (0.7, 0.7, 1)]
    assert [reasons(0.7), reasons(1)] == exact[1:] and exact[1] != exact[2]
