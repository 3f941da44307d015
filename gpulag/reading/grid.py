"""Rows and named columns, whether they come from text or from memory."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property
from itertools import accumulate, count, zip_longest
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from gpulag.errors import InputError
from gpulag.reading.numbers import are_mostly_numbers
from gpulag.wording import listed
from gpulag_backends import Array

NAME_HEADING = re.compile(
    r"(.*[ ._])?(gene|probe|column|sample|symbol)[ ._]?(id|name|symbol)?|id|name", re.IGNORECASE
)
TIME_HEADING = re.compile(r"time[\W_]*(points?|h|hours?|min|minutes|d|days?)?\W*", re.I)
REPLICATE_HEADING = re.compile(r"rep(licate)?([\W_]?id)?", re.I)
_COUNTER_HEADING = re.compile(r"|x|no\.?|#|row|index|unnamed: 0|\.\.\.1", re.IGNORECASE)
_ROW_WORD = (
    r"gene?|agi|otu|asv|m/?z|log2?fc|probe|set|transcript|tx|isoform|feature|locus|loci|orf|clone|"
    r"spot|tag|protein|peptide|metabolite|mirna|peak|contig|entrez|ncbi|ensembl|refseq|hgnc|mgi|"
    r"uniprot|affy|accession|acc|symbol|name|systematic|[uy]?id|eg|identifier|ref|key|number|nr|"
    r"row|time|point|hour|minute|min|day|h|zt|dose|tpm|[fr]pkm|cpm|count|expression"
)
_CORNER_HEADING = re.compile(
    rf"\W*((?:{_ROW_WORD})s?[\W_]*){{1,4}}(\(.*\))?|.*([ ._-]id|(?-i:[a-z]I[Dd]))", re.IGNORECASE
)
_LOCATION_HEADING = re.compile(r"#?(chr(om(osome)?)?|seqnames?)", re.IGNORECASE)
_SPARSEST_COUNTER = 10
_ROWS_TO_JUDGE = 300
# Left alone, pandas makes a hash table with room for every row.
_USUAL_NAMES = 30_000
stripped = np.frompyfunc(str.strip, 1, 1)


def is_heading_of_names(heading: str) -> bool:
    """Whether people write this above the gene names. No gene or sample is called so."""
    patterns = NAME_HEADING, _COUNTER_HEADING, _LOCATION_HEADING, _CORNER_HEADING
    return any(each.fullmatch(heading) for each in patterns)


def numbered(names: list[str]) -> list[str]:
    """With (1), (2) and so on after those that repeat."""
    counts, turns = Counter(names), {name: count(1) for name in names}
    return [f"{name} ({next(turns[name])})" if counts[name] > 1 else name for name in names]


class Labels(NamedTuple):
    """A column of text, as positions in a list of names, which may repeat and may be padded."""

    codes: Array
    names: Array

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        codes, names = pd.factorize(cells.to_numpy(), use_na_sentinel=False)
        return cls(codes.astype(np.int32), names)

    @classmethod
    def of_parsed(cls, cells: pd.Series) -> Self:
        """The parser reuses one object for equal cells, and addresses are quick to compare."""
        objects = cells.to_numpy()
        # The last bits of every address are the same, which would crowd the hash table.
        addresses = np.frombuffer(objects.tobytes(), dtype=np.intp) >> 4
        codes, _ = pd.factorize(addresses, size_hint=_USUAL_NAMES)
        return cls(codes.astype(np.int32), objects[examples_of(codes)])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        offsets = accumulate((len(part.names) for part in parts), initial=0)
        codes = [part.codes + offset for part, offset in zip(parts, offsets, strict=False)]
        return cls(np.concatenate(codes), np.concatenate([part.names for part in parts]))

    def tidied(self) -> Self:
        """With names that are stripped and distinct."""
        codes, padded = pd.factorize(self.names)
        merged, names = pd.factorize(stripped(padded))
        return type(self)(merged.astype(np.int32)[codes][self.codes], names)

    def cells(self) -> Array:
        return np.take(stripped(self.names), self.codes)


Cells = tuple[list[Labels], Array]


def examples_of(codes: Array) -> Array:
    """For each code from 0 to the highest, a position that holds it."""
    examples = np.empty(codes.max(initial=-1) + 1, dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return examples


class Grid(ABC):
    """Columns go by position. The index of what is returned is the line, or row, in the source."""

    name: str
    header: list[str]
    first_line: int
    """The number of the first row, as a user would count it."""

    @abstractmethod
    def text(self, columns: list[int]) -> pd.DataFrame:
        """Some columns as stripped text."""

    @abstractmethod
    def first_rows(self, most: int) -> list[list[str]]: ...

    @abstractmethod
    def read(self, labels: list[int], numbers: list[int], threads: int | None) -> Cells:
        """In one pass: each of `labels`, and the `numbers` as floats."""

    @cached_property
    def top(self) -> list[list[str]]:
        """The first cells of each column, by which to judge what it holds."""
        rows = zip_longest(self.header, *self.first_rows(_ROWS_TO_JUDGE), fillvalue="")
        return [cells for _, *cells in rows][: len(self.header)]

    @cached_property
    def is_numeric(self) -> Callable[[int], bool]:
        top = self.top
        return cache(lambda column: are_mostly_numbers(top[column]))

    def name_column(self, reserved: Collection[int]) -> int:
        """The column that names the rows: the first, unless that numbers or locates them."""
        first = self.header[0]
        free = [at for at in range(1, len(self.header)) if at not in reserved]
        named = [at for at in free if NAME_HEADING.fullmatch(self.header[at])]
        if named and _LOCATION_HEADING.fullmatch(first):
            return named[0]
        if 1 not in free or not _COUNTER_HEADING.fullmatch(first):
            return 0
        cells = [cell for cell in self.text([0])[0] if cell]
        if not all(cell.isascii() and cell.isdigit() for cell in cells):
            return 0
        numbers = list(map(int, cells))
        is_symbol = self.header[1].casefold().endswith("symbol")  # beside which, numbers may be IDs
        is_dense = max(numbers, default=0) <= _SPARSEST_COUNTER * len(numbers)
        if 1 in named and (is_dense or not is_symbol):
            return 1  # filtering may have left gaps
        return int(any(numbers == list(range(base, base + len(numbers))) for base in (0, 1)))

    @cached_property
    def find(self) -> Callable[[str], int | None]:
        return finder(self.name, self.header)

    def require(self, column: str, option: str) -> int:
        if (position := self.find(column)) is None:
            choice = f"It has {listed(self.header, most=12)}: choose with `{option}`."
            raise InputError(f"{self.name} has no column {column!r}. {choice}")
        return position


def finder(file: str, header: list[str]) -> Callable[[str], int | None]:
    """Finds columns by name. An exact match wins over one that ignores case."""
    folded = pd.Series(header, dtype=object).groupby(list(map(str.casefold, header))).indices

    def find(column: str) -> int | None:
        alike = list(map(int, folded.get(column.casefold(), [])))
        if len(matches := [at for at in alike if header[at] == column] or alike) > 1:
            raise InputError(f"{file} has {len(matches)} columns named {column!r}")
        return matches[0] if matches else None

    return find
