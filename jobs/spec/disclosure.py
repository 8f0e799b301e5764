"""The disclosures, apart from the job models so that commands can list them at no cost."""

from enum import StrEnum


class Disclosure(StrEnum):
    """What a party may agree to give away beyond the default."""

    REFERENCE_VALUES = "reference-values"
    SMALL_BINS = "small-bins"
    VARIED_WEIGHTS = "varied-weights"
    TRANSFORMED_DISTANCES = "transformed-distances"
    NEIGHBOURS = "neighbours"
    SINGLE_FEATURES = "single-features"
    EXACT_COUNTS = "exact-counts"
    LABEL_COUNTS = "label-counts"
