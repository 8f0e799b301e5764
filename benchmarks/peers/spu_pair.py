"""Two SecretFlow SPU parties as threads, joined in memory or through the caller's proxies."""

import json
import re
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import spu
from spu import libspu
from spu.utils import frontend

SECRET = libspu.Visibility.VIS_SECRET
# A script runs in a scratch folder, and takes its settings as one JSON argument.
SETTINGS: dict[str, Any] = json.loads(sys.argv[1])
_LOG = Path("spu.log")
_OT_KINDS = {"ferret": "YACL_Ferret", "softspoken": "YACL_Softspoken"}


def at_both(action: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
    with ThreadPoolExecutor(2) as threads:
        return list(threads.map(action, *arguments))


def connect() -> list[Any]:
    """Each party's link. `addresses[rank]` is where that party listens and finds the other."""
    logging = libspu.logging.LogOptions()
    logging.enable_console_logger, logging.system_log_path = False, str(_LOG)
    libspu.logging.setup_logging(logging)

    def link(rank: int) -> Any:
        parties = libspu.link.Desc()
        parties.recv_timeout_ms = parties.http_timeout_ms = 600_000
        addresses = SETTINGS.get("addresses")
        for name, address in zip("ab", addresses[rank] if addresses else "ab", strict=True):
            parties.add_party(name, address)
        return (libspu.link.create_brpc if addresses else libspu.link.create_mem)(parties, rank)

    return at_both(link, range(2))


class Program:
    """A JAX function of secret 32-bit arrays. It is compiled and connected outside the timing."""

    def __init__(self, function: Callable[..., Any], *shapes: tuple[int, ...], **config: Any):
        names = [f"input{number}" for number in range(len(shapes))]
        examples = [np.zeros(shape, np.int32) for shape in shapes]
        self._code, _ = frontend.compile(
            frontend.Kind.JAX,
            function,
            examples,
            {},
            names,
            [SECRET] * len(names),
            lambda _: ["out"],
        )
        config |= {"protocol": SETTINGS.get("protocol", "cheetah").upper(), "field": "FM32"}
        cheetah = config.setdefault("cheetah_2pc_config", {})
        cheetah["ot_kind"] = _OT_KINDS[SETTINGS.get("ot", "softspoken")]
        self._config = libspu.RuntimeConfig()
        self._config.ParseFromJsonString(json.dumps(config | {"enable_pphlo_profile": True}))
        self._io, self._links = spu.Io(2, self._config), connect()
        self._runtimes: list[Any] = []

    def share(self, own: np.ndarray, **options: int) -> Any:
        """Inputs are dealt in memory, so they never cross the line. That favours SPU."""
        return self._io.make_shares(own, SECRET, **options)

    def __call__(self, *inputs: Any) -> np.ndarray:
        def play(runtime: Any, *shares: Any) -> Any:
            for name, share in zip(self._code.input_names, shares, strict=True):
                runtime.set_var(name, share)
            runtime.run(self._code)
            return runtime.get_var("out")

        if not self._runtimes:
            self._runtimes = at_both(lambda link: spu.Runtime(link, self._config), self._links)
        return self._io.reconstruct(at_both(play, self._runtimes, *inputs))


def timed(job: Callable[[], Any]) -> Any:
    """Run the job, and leave its seconds and SPU's count of bytes for the caller."""
    start = time.perf_counter()
    answer = job()
    seconds = time.perf_counter() - start
    counts = re.findall(r"total send bytes (\d+)", _LOG.read_text()) if _LOG.exists() else []
    Path("cost.json").write_text(json.dumps({"seconds": seconds, "bytes": sum(map(int, counts))}))
    return answer
