from fedwarren.commands._options import SubmitterConfig
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import TOO_LATE
from fedwarren.jobs.messaging.messages import JobState
from fedwarren.jobs.submitter.client import Submitter
from fedwarren.jobs.terminal import say


def command(job_id: str, config: SubmitterConfig) -> None:
    """Stop a queued or running job at every party."""
    with Submitter(config) as submitter:
        status = submitter.cancel(job_id)
    if status.state == JobState.CANCELLED:
        say(f"{job_id} is cancelled.")
    elif status.state == JobState.FAILED:
        say(f"{job_id} had already failed.")
    elif status.is_decided:
        raise FedwarrenError(TOO_LATE)
    else:
        say("No party has answered yet. The job stops once one does, unless it is already done.")
