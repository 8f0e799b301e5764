"""Bins for a feature's special values and categories, as the job and its rule group them."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import BAD_GROUPS, BAD_SPECIAL
from fedwarren.jobs.spec.bin_fields import Rule
from fedwarren.workers.protocols.binning.bins import MISSING, FeatureBins, as_number
from fedwarren.workers.protocols.dataset import category_key, twin


def with_special(feature: FeatureBins, values: Sequence[str], rule: Rule) -> FeatureBins:
    """Number the special values in the job's order. A group has the number of its first."""
    key = as_number if feature.holds_numbers else category_key
    words = list(map(_word, values))
    numbers = {key(word): MISSING - place for place, word in enumerate(words, 1)}
    if None in numbers or len(numbers) < len(words):
        raise FedwarrenError(BAD_SPECIAL, column=feature.name)

    groups = [list(map(_word, group)) for group in rule.groups or []]
    members = [
        key(word) if key(word) in numbers else category_key(word)
        for group in groups
        for word in group
    ]
    if len(set(members)) < len(members) or (rule.other is not None and feature.cuts is not None):
        raise FedwarrenError(BAD_GROUPS, column=feature.name)
    for group in groups:
        special = [key(word) for word in group if key(word) in numbers]
        if len(special) < len(group) and (special or feature.cuts is not None):
            raise FedwarrenError(BAD_GROUPS, column=feature.name)
        if special:
            numbers |= dict.fromkeys(special, max(numbers[each] for each in special))
    return feature.model_copy(update={"special": {word: numbers[key(word)] for word in words}})


def with_categories(feature: FeatureBins, common: Iterable[str], rule: Rule) -> FeatureBins:
    """Give a bin to each common category, or to the rule's group that has it.

    A group with no common category falls in `other`, where its rows would be counted.
    """
    # Of a boolean's spellings the first wins, as the lower-case one may be the reader's.
    found = {category_key(name): name for name in sorted(common, reverse=True)}

    def spelt(word: str) -> str:
        return found.get(category_key(word)) or found.get(twin(word)) or word

    leaders = {name: name for name in found.values()}
    for group in category_groups(feature, rule):
        members = list(map(spelt, group))
        if any(category_key(member) in found for member in members):
            leaders |= dict.fromkeys(members, members[0])
    names = sorted(leaders)
    # A numeral that could be read in two ways, such as 1,234, stays as it was spelt.
    holds_numbers = feature.holds_numbers and None not in map(as_number, names)
    if holds_numbers:
        names.sort(key=float)
    last = None if rule.other is None else leaders.get(spelt(_word(rule.other)))
    in_order = dict.fromkeys([*(leaders[name] for name in names if leaders[name] != last), last])
    numbers = {leader: number for number, leader in enumerate(in_order)}
    categories = {name: numbers[leaders[name]] for name in names}
    changes = {"holds_numbers": holds_numbers, "categories": categories, "other": numbers[last]}
    return feature.model_copy(update=changes)


def category_groups(feature: FeatureBins, rule: Rule) -> list[list[str]]:
    """The rule's groups, less those of special values."""
    groups = [list(map(_word, group)) for group in rule.groups or []]
    firsts = feature.bins_of([group[0] for group in groups])
    return [group for group, number in zip(groups, firsts, strict=True) if number >= 0]


def rule_giving(feature: FeatureBins) -> dict[str, Any]:
    """The fields of a rule that gives exactly these bins, in a job with the same `special`."""
    members: dict[int, list[str]] = {}
    for value, number in (feature.categories | feature.special).items():
        members.setdefault(number, []).append(value)
    groups = [members[number] for number in sorted(members) if number >= 0]
    groups += [values for number, values in members.items() if number < MISSING and values[1:]]
    rule: dict[str, Any] = {}
    if feature.cuts is not None:
        # A job passes over an infinite cut, so the lowest finite number stands for it.
        rule["cuts"] = [max(cut, -sys.float_info.max) for cut in feature.cuts]
    elif feature.other in members:
        rule["other"] = members[feature.other][0]
    if groups or feature.cuts is None:
        rule = {"groups": groups} | rule
    return rule if feature.missing == MISSING else rule | {"missing": "nearest"}


def _word(value: str) -> str:
    return unicodedata.normalize("NFC", value).strip()
