"""Phone numbers in their international form, such as +8613800001111."""

import numpy as np
import phonenumbers
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.workers.arrays import flags, from_numpy, matches, texts, to_numpy, whole
from fedwarren.workers.tables.text import holds


def international(text: pa.LargeStringArray, region: str) -> pa.LargeStringArray:
    """Each number as dialled from anywhere, or null where the text is not a phone number."""
    numbers, is_plain = _plain_numbers(text, region)
    rest = from_numpy(~is_plain & flags(text.is_valid()))
    encoded = text.filter(rest).dictionary_encode()
    parsed = texts([_parsed(each, region) for each in encoded.dictionary.to_pylist()])
    numbers = whole(pc.replace_with_mask(numbers, rest, parsed.take(encoded.indices)))
    return pc.if_else(pc.equal(numbers, texts([""])[0]), pa.nulls(1, numbers.type)[0], numbers)


def _parsed(text: str, region: str) -> str:
    try:
        number = phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return ""
    if not phonenumbers.is_possible_number(number):
        return ""
    spelt = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return f"{spelt}x{number.extension}" if number.extension else spelt


def _plain_numbers(text: pa.LargeStringArray, region: str) -> tuple[pa.Array, NDArray[np.bool_]]:
    """The region's own numbers, and which rows are surely those.

    The library takes some 20 seconds over a million numbers, so its patterns are tried on the
    whole column first.
    """
    plan = phonenumbers.PhoneMetadata.metadata_for_region(region)
    assert plan and plan.general_desc
    country, trunk = str(plan.country_code), plan.national_prefix_for_parsing
    main = phonenumbers.region_code_for_country_code(int(country))
    valid = plan.general_desc.national_number_pattern or ""
    digits = text
    for mark in " -().":
        digits = pc.replace_substring(digits, mark, "") if holds(digits, mark.encode()) else digits
    is_plain = ~matches(digits, rf"(?:{plan.international_prefix}).*") & (main == region)
    national = pc.replace_substring_regex(digits, rf"^\+?{country}", "", max_replacements=1)
    # Without its plus, a country's code may be the start of a national number.
    is_plain &= ~(flags(pc.starts_with(digits, country)) & matches(digits, valid))
    if trunk and not plan.national_prefix_transform_rule:
        national = pc.replace_substring_regex(national, f"^(?:{trunk})", "", max_replacements=1)
    is_plain &= matches(national, valid) & ~matches(national, f"(?:{trunk or 'x'}).*")
    lengths = set(plan.general_desc.possible_length)
    lengths -= set(plan.general_desc.possible_length_local_only)
    is_plain &= np.isin(to_numpy(pc.binary_length(national), np.int64), list(lengths))
    prefix, nothing = texts([f"+{country}", ""])
    return pc.binary_join_element_wise(prefix, national, nothing), is_plain
