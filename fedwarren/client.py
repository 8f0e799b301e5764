"""Jobs for running workers."""

from typing import TYPE_CHECKING

from fedwarren.jobs.submitter.client import Submitter

if TYPE_CHECKING:
    from fedwarren.result import Result


class Client(Submitter):
    """Submits jobs as a submitter.yaml's member: `submit`, `wait`, `status` and `cancel`."""

    def result(self, job_id: str, party: str) -> "Result":
        """A party's results, if they lie in the folder that the config's `results` names."""
        from fedwarren.result import read_result

        return read_result(self.result_folder(job_id, party))
