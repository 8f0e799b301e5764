"""Loops that numba compiles, for the few places where numpy is under half as fast."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.sigutils import normalize_signature

F = TypeVar("F", bound=Callable[..., Any])

_kernels: list[tuple[Any, str]] = []


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that it loads compiled code without setting up the compiler.

    That takes 0.3 s, imports SciPy wherever it is installed, and still happens on a miss.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)


def kernel(signature: str) -> Callable[[F], F]:
    """Compile a function at its first call, and cache the code on disk if there is a place.

    `signature` lists the argument types that callers use, for `load_kernels`. Kernels do not
    check bounds, and write into arrays that they are given: allocating is slow to compile.
    """

    def decorate(function: F) -> F:
        compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
        with suppress(RuntimeError):  # neither the install nor the home folder can be written
            compiled._cache = _QuickCache(function)
        _kernels.append((compiled, signature))
        return cast(F, compiled)

    return decorate


def modules_with_kernels() -> list[str]:
    return list(dict.fromkeys(compiled.__module__ for compiled, _ in _kernels))


def load_kernels(module: str | None = None) -> None:
    """Make the imported kernels, or one module's, ready now, so that no job waits to compile."""
    for compiled, signature in _kernels:
        if module in (None, compiled.__module__):
            # As types, which is how a call looks it up. Text would be cached a second time.
            compiled.compile(normalize_signature(f"({signature},)")[0])
