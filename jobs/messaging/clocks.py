"""Whether another member's clock agrees with this machine's."""

from fedwarren.jobs.terminal import counted

# A job's `timeout` is judged by every party's own clock.
TOLERANCE_SECONDS = 60.0


def wrong_clock(member: str, its_time: float, asked: float, answered: float) -> str | None:
    """A sentence, if the time that it gave lies too far outside the round trip that fetched it."""
    ahead = its_time - min(max(its_time, asked), answered)
    if abs(ahead) <= TOLERANCE_SECONDS:
        return None
    units = ("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)
    unit, size = next(each for each in units if abs(ahead) >= 1.95 * each[1])
    return (
        f"The clock of {member} is {counted(round(abs(ahead) / size), unit)} "
        f"{'ahead of' if ahead > 0 else 'behind'} this machine's, so jobs may seem to have "
        "expired. Set the wrong one, for example by NTP."
    )
