"""A Parquet file, or several, as a table."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import polars as pl

from bnlang.data.frames import row_place
from bnlang.data.table import Chunk, Chunks
from bnlang.diagnostics import Diagnostic, Error
from bnlang.diagnostics.files import reading
from bnlang.diagnostics.progress import task

_CELLS_A_CHUNK = 1 << 23


class ParquetTable:
    """Files are read one by one, so that each may order and type its columns in its own way."""

    header_place = None
    favours_decimal_commas = False

    def __init__(self, path: Path, files: Mapping[Path, Mapping[str, str | None]]) -> None:
        """Each file comes with any columns that have one value throughout it and are not stored there."""
        self.file = str(path)
        self._is_split = path not in files
        self._files = [_File(file, constants) for file, constants in files.items()]
        self.header = list({name: None for file in self._files for name in file.names})

    def chunks(self, used: Collection[int]) -> Chunks:
        for file in self._files:
            if lacking := [self.header[index] for index in used if self.header[index] not in file.names]:
                message = f"there is no column {lacking[0]}, which other files of {self.file} have"
                help = "add the column, or move this file away"
                raise Error(Diagnostic("missing-column", message, str(file.path), help=help))
        step = max(1024, _CELLS_A_CHUNK // max(1, len(self.header)))
        with task("Reading", sum(file.height for file in self._files)) as advance:
            for file in [file for file in self._files if file.height] or self._files[:1]:
                for start in range(0, max(file.height, 1), step):
                    frame = file.read(start, step, self.header)
                    yield Chunk(frame, partial(row_place, str(file.path), self._is_split, start))
                    advance(frame.height)


class _File:
    def __init__(self, path: Path, constants: Mapping[str, str | None]) -> None:
        self.path, self._constants = path, constants
        with self._faults():
            path.open("rb").close()
            scan = self._scan()
            self._stored = scan.collect_schema().names()
            self.height: int = scan.select(pl.len()).collect().item()
        self.names = dict.fromkeys([*self._stored, *constants])
        self._open: pl.LazyFrame | None = None

    def _scan(self) -> pl.LazyFrame:
        return pl.scan_parquet(self.path.absolute(), glob=False, hive_partitioning=False)

    def read(self, start: int, size: int, header: list[str]) -> pl.DataFrame:
        with self._faults():
            scan = self._scan() if self._open is None else self._open
            # A scan holds the file's index, so it is let go with the last rows.
            self._open = scan if start + size < self.height else None
            frame = scan.slice(start, size).collect()
        if frame.columns == header:
            return frame
        stored = frame.to_dict()
        for name in header:
            if name not in stored:
                stored[name] = pl.repeat(self._constants.get(name), frame.height, dtype=pl.String, eager=True)
        return pl.DataFrame({name: stored[name] for name in header})

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            with reading(self.path):
                yield
        except pl.exceptions.PolarsError as error:
            message = f"this is not a sound Parquet file: {error}"
            raise Error(Diagnostic("bad-data", message, str(self.path), help="export it again")) from None
