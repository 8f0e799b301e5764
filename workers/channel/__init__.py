"""Private, authenticated streams between the parties of one attempt, through the broker."""

from fedwarren.workers.channel.mesh import Mesh

__all__ = ["Mesh"]
