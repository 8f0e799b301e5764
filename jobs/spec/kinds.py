"""The one list of the kinds of job."""

from typing import get_args

from fedwarren.jobs.spec.alignment import AlignJob
from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.jobs.spec.scorecard import ScorecardJob
from fedwarren.jobs.spec.vertical_binning import VerticalBinningJob

Job = BinningJob | KnnJob | AlignJob | ScorecardJob | VerticalBinningJob

JOB_KINDS: dict[str, type[Job]] = {
    get_args(model.model_fields["kind"].annotation)[0]: model for model in get_args(Job)
}
