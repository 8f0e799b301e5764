"""Private, authenticated streams between the parties of one attempt, through the broker."""

from workers.channel.session import Session

__all__ = ["Session"]
