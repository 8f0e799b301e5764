from pathlib import Path
from typing import Annotated, Literal

import typer

from fedwarren.commands._options import Selected, parse_dataset
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.spec.documents import parse_document
from fedwarren.jobs.terminal import say


def command(
    result_dir: Annotated[Path, typer.Argument(help="A binning or scorecard job's result folder.")],
    table: Annotated[Path, typer.Argument(help="The rows to bin.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .parquet, .csv or .tsv to write.")],
    encode: Annotated[
        Literal["bin", "woe", "points"] | None, typer.Option(help="By default, as the job did.")
    ] = None,
    selected: Selected = False,
    read: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="How to read TABLE. Repeat it.")
    ] = None,
) -> None:
    """Bin or score new rows with a finished job's bins, on this machine alone."""
    import pyarrow as pa

    from fedwarren.workers.protocols.binning.bins import Bins
    from fedwarren.workers.protocols.binning.points import points_columns
    from fedwarren.workers.protocols.dataset import column_key
    from fedwarren.workers.tables import open_dataset
    from fedwarren.workers.tables.results import read_run, write_table
    from fedwarren.workers.tables.results.selected import selected_features
    from fedwarren.workers.tables.source import DatasetSource

    if out.resolve() == table.resolve():
        raise FedwarrenError(BAD_USAGE, f"`--out` would overwrite {table}. Name another file.")
    bins = Bins.from_run(read_run(result_dir))
    bins = bins.encoded_as(
        encode or bins.encode, selected_features(result_dir) if selected else None
    )
    source = parse_document(parse_dataset(table, read), DatasetSource, "--read")
    dataset = open_dataset(source, [each.name for each in bins.features], bins.version == 1)
    has_id = column_key(bins.id or "") in map(column_key, dataset.columns)
    bins = bins.model_copy(update={"id": bins.id if has_id else None})
    codes = bins.assign(dataset)
    if bins.encode == "points":
        ids = {bins.id: dataset.id_column(bins.id)} if bins.id else {}
        write_table(pa.table(ids | points_columns(bins.features, codes, bins.id, True)), out)
    else:
        write_table(bins.binned(dataset, codes), out)

    for feature, numbers in zip(bins.features, codes, strict=True):
        if count := feature.count_unlisted(numbers):
            rows = "1 row has" if count == 1 else f"{count:,} rows have"
            say(f"{feature.name}: {rows} no listed bin, and so WOE 0.")
    say(f"Wrote {out}.")
