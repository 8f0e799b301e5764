"""SPU's RR22 intersection, from a CSV file at each party to one in a common order."""

from pathlib import Path

from spu import psi

from benchmarks.peers.spu_pair import SETTINGS, at_both, connect, timed


def intersect(link: object, source: str, target: str) -> None:
    protocol = psi.PsiProtocolConfig(
        protocol=psi.parse_protocol("PROTOCOL_RR22"), receiver_rank=0, broadcast_result=True
    )
    ids = psi.InputParams(path=source, selected_keys=["id"], keys_unique=True)
    psi.psi_execute(psi.PsiExecuteConfig(protocol, ids, psi.OutputParams(path=target)), link)


def ids_in(path: str) -> list[str]:
    return Path(path).read_text().replace('"', "").split()[1:]


def main() -> None:
    links, sources = connect(), SETTINGS["files"]
    targets = [str(Path(f"{party}.csv").resolve()) for party in "ab"]
    timed(lambda: at_both(intersect, links, sources, targets))
    first, second = map(ids_in, targets)
    assert first == second and sorted(first) == sorted(
        {*ids_in(sources[0])} & {*ids_in(sources[1])}
    )


if __name__ == "__main__":
    main()
