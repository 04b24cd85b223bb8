"""Data frames, and the Parquet files that they are saved in."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeGuard
from urllib.parse import unquote

from kgzl.data.readers.cells import Column
from kgzl.data.readers.files import check_size, fault, read_bytes, suffix_of
from kgzl.data.readers.grid import Grid
from kgzl.data.readers.layout import Layout

NAME = "The data frame"
BATCH_ROWS = 2**12  # of a Parquet file, unpacked between checks of its size
PARQUET_SUFFIXES = (".parquet", ".pq")
MISSING_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Shards:
    """Parquet files in a folder that together hold one table."""

    folder: Path
    files: Sequence[Path]


class Frame(Protocol):
    """A table of pandas, polars or pyarrow."""

    @property
    def columns(self) -> Any: ...


def is_frame(source: object) -> TypeGuard[Frame]:
    return hasattr(type(source), "columns")


def read_frame(frame: Any) -> Grid:
    import pyarrow as pa

    if hasattr(frame, "iloc"):
        frame = frame.reset_index(allow_duplicates=True) if any(frame.index.names) else frame
        check_size(NAME, rows=len(frame))
        columns = [_from_pandas(series) for _, series in frame.items()]
        return Grid(NAME, columns, titles=[str(title) for title in frame.columns])
    frame = frame.collect() if hasattr(frame, "collect") else frame
    return from_arrow(NAME, frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame))


def read_parquet(path: Path, layout: Layout, encoding: str | None) -> Grid:
    return from_arrow(str(path), _read_table(path))


def parquet_files(folder: Path) -> list[Path]:
    """Returns the parts of a table that was saved as a folder, with any `title=value` folders."""
    files = []
    for path in sorted(folder.iterdir()):
        if path.is_dir() and "=" in path.name and not path.is_symlink():
            files += parquet_files(path)
        elif suffix_of(path) in PARQUET_SUFFIXES and path.is_file() and path.name[0] not in "._":
            files.append(path)
    return files


def read_shards(shards: Shards) -> Grid:
    import pyarrow as pa

    if not shards.files:
        raise fault(shards.folder, "this is a folder, and it holds no Parquet files")
    tables, size, rows = [], 0, 0
    for path in shards.files:
        table = _read_table(path)
        for name in path.relative_to(shards.folder).parts[:-1]:
            title, _, value = map(unquote, name.partition("="))
            if title not in table.column_names:  # as text, where pyarrow would turn 007 into 7
                text = pa.scalar(None if value == MISSING_PARTITION else value, pa.string())
                table = table.append_column(title, pa.repeat(text, len(table)))
        tables.append(table)
        size, rows = size + table.nbytes, rows + len(table)
        check_size(shards.folder, size=size, rows=rows)
        if {*table.column_names} != {*tables[0].column_names}:
            raise fault(path, f"it has other columns than {shards.files[0].name}; give one file")
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException as error:
        raise fault(shards.folder, f"its files are not parts of one table ({error})") from error
    return from_arrow(str(shards.folder), table)


def _read_table(path: Path) -> Any:
    import pyarrow as pa

    data = read_bytes(path)
    try:
        table = _unpack_parquet(path, data)
    except (pa.ArrowException, OSError) as error:
        raise fault(path, f"it is not a whole Parquet file ({error})") from error
    indexes = ("__index_level_", "__null_dask_index__")
    return table.drop_columns([name for name in table.column_names if name.startswith(indexes)])


def from_arrow(source: str, table: Any, **details: Any) -> Grid:
    check_size(source, rows=len(table))
    return Grid(source, list(map(_plain, table.columns)), titles=table.column_names, **details)


def _unpack_parquet(path: Path, data: bytes) -> Any:
    """Repeated labels are stored once, so the size that a file states is only a lower bound."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(data))
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    check_size(path, size=sum(own.total_byte_size for own in groups), rows=file.metadata.num_rows)
    if any(map(pa.types.is_dictionary, file.schema_arrow.types)):
        # Each batch would copy the categories, so every column stays in that compact form.
        leaves = range(len(file.schema))
        return pq.ParquetFile(pa.BufferReader(data), read_dictionary=leaves).read()
    batches, size = [], 0
    for batch in file.iter_batches(BATCH_ROWS):
        batches.append(batch)
        size += batch.get_total_buffer_size()
        check_size(path, size=size)
    return pa.Table.from_batches(batches, file.schema_arrow)


def _from_pandas(series: Any) -> Column:
    import pyarrow as pa

    try:
        return _plain(pa.table({"values": pa.array(series, from_pandas=True)})[0])
    except (pa.ArrowException, OverflowError):  # a column of Python objects may mix types
        return series.astype(object).where(series.notna(), None).tolist()


def _plain(column: Any) -> Column:
    """Text in a type that all of pyarrow's functions take. Older writers store it as bytes."""
    import pyarrow as pa

    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind not in (pa.string_view(), pa.binary(), pa.large_binary()):
        return column
    try:
        return column.cast(pa.large_string())
    except pa.ArrowException:  # not text; an error only if the column is used
        return column.to_pylist()
