"""Exact, private binning and KNN between organisations.

Each name is imported when first used, since every command starts by importing this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fedwarren.client import Client
    from fedwarren.jobs.errors import FedwarrenError
    from fedwarren.local import run
    from fedwarren.result import Result, read_result, read_worker_result
    from fedwarren.transformer import BinTransformer

__all__ = [
    "BinTransformer",
    "Client",
    "FedwarrenError",
    "Result",
    "read_result",
    "read_worker_result",
    "run",
]

_HOMES = {
    "BinTransformer": "fedwarren.transformer",
    "Client": "fedwarren.client",
    "FedwarrenError": "fedwarren.jobs.errors",
    "Result": "fedwarren.result",
    "read_result": "fedwarren.result",
    "read_worker_result": "fedwarren.result",
    "run": "fedwarren.local",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
