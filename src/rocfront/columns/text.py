"""A column of free text: a logistic score of its words and pairs of words, and its length."""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct, structs

from rocfront.columns.column import STRANGE, Column, Learnt, lower_case, positive_shares
from rocfront.columns.many_levels import DECIMALS
from rocfront.columns.plain_cells import is_missing
from rocfront.core.ground.arrays import Array, Bools, Floats, Ints, places_in
from rocfront.core.ground.errors import InputError
from rocfront.core.ground.keys import LAST_KEY, scramble
from rocfront.core.ground.pickling import stored
from rocfront.core.ground.plain_python import Call
from rocfront.core.learning.sparse_logistic import Sparse, cross_fitted_logistic, sparse_rows
from rocfront.core.measuring.cases import Cases
from rocfront.core.splitting.cross_fitting import CrossFitting, holders, most_frequent
from rocfront.tables import limits
from rocfront.tables.words import Texts, words_in

_AMPLE_WORDS = 10_000_000
_LEAST_SHARE_KNOWN = 0.25
_TELLING_WORDS = 3


@stored("text-column")
class TextColumn(Column, Struct, frozen=True, dict=True, tag_field="kind", tag="text", forbid_unknown_fields=True):
    """The product of ``weights`` with a text's TF-IDF, and the logarithm of one more than its number of words.

    The terms are the ``words`` and then the ``pairs``. One that comes ``n`` times has ``(1 + log n) * rarity``, and a
    text's values are scaled to length 1.
    """

    name: str
    words: list[str] = []
    pairs: list[int] = []
    """In rising order. A pair's code is its first word's place times the number of words, plus the second's place."""
    rarity: list[float] = []
    """Each term's inverse document frequency."""
    weights: list[float] = []
    had_gaps: bool = False
    required: bool = False

    numbers = 2
    is_quantity = False
    cross_fits = True
    suits_cards = False
    strange_code = "new-words"

    def __post_init__(self) -> None:
        is_in_range = all(0 <= code < len(self.words) ** 2 for code in self.pairs)
        if not (is_in_range and len(self.rarity) == len(self.weights) == len(self.words) + len(self.pairs)):
            raise ValueError(f"{self.name!r} needs a rarity and a weight for each term")

    def parse(self, written: Any) -> Texts:
        """The words of each cell."""
        return Texts.of(written)

    def missing(self, cells: Texts) -> Bools:
        """Which cells have no word."""
        return cells.lengths == 0

    def as_numbers(self, cells: Texts) -> Array:
        """A hash of each text's words, from 0 to 1. Saved models know their training rows by it."""
        digests = b"".join(hashlib.blake2b(word.encode(), digest_size=8).digest() for word in cells.keys)
        word_hashes = scramble(np.frombuffer(digests, "<u8"), 0)
        hashes = np.append(np.uint64(0), np.cumsum(word_hashes[cells.words]))
        return np.diff(hashes[cells.starts]) / LAST_KEY

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    def _known(self, cells: Texts) -> Ints:
        """The place in ``words`` of each word of the texts, or -1."""
        return np.array([self._places.get(key, -1) for key in cells.keys], np.int32)[cells.words]

    def _pair_codes(self, cells: Texts) -> tuple[Ints, Ints]:
        """The row and the code of each pair of known words."""
        rows, words = cells.rows, self._known(cells)
        is_pair = (rows[:-1] == rows[1:]) & (words[:-1] >= 0) & (words[1:] >= 0)
        return rows[1:][is_pair], words[:-1][is_pair].astype(np.int64) * len(self.words) + words[1:][is_pair]

    def _tf_idf(self, cells: Texts) -> Sparse:
        words, (pair_rows, codes) = self._known(cells), self._pair_codes(cells)
        pairs = places_in(np.array(self.pairs, np.int64), codes)
        rows = np.concatenate([cells.rows[words >= 0], pair_rows[pairs < len(self.pairs)]])
        terms = np.concatenate([words[words >= 0], len(self.words) + pairs[pairs < len(self.pairs)]])

        X = sparse_rows(np.ones(len(rows)), rows, terms, (len(cells), len(self.rarity)))
        X.data = (1 + np.log(X.data)) * np.take(self.rarity, X.indices)
        X.data /= np.repeat(np.sqrt(X.power(2).sum(axis=1)), np.diff(X.indptr))
        return X

    def learn(self, cells: Texts, training: CrossFitting, min_level_rows: int) -> Learnt:
        """Keep the words and pairs of words that enough rows have, and fit a logistic regression to their TF-IDF."""
        if not training.has_labels:
            raise InputError(f"The words of {self.name!r} are weighed by the labels. Pass y, or leave it out of text.")

        word_counts = _holders(training.cases, cells.rows, cells.words, len(cells.keys))
        words = most_frequent(word_counts, min_level_rows, limits.MOST_WORDS)
        zeros = [0.0] * len(words)
        column = structs.replace(self, words=[cells.keys[word] for word in words], rarity=zeros, weights=zeros)

        rows, codes = column._pair_codes(cells)
        distinct, pair = np.unique(codes, return_inverse=True)
        pair_counts = _holders(training.cases, rows, pair, len(distinct))
        pairs = np.sort(most_frequent(pair_counts, max(min_level_rows, 2), limits.MOST_PAIRS_OF_WORDS))

        counts = np.concatenate([word_counts[words], pair_counts[pairs]])
        everyone = _holders(training.cases, np.arange(len(cells)), np.zeros(len(cells), int), 1)
        rarity = (1 + np.log((1 + everyone) / (1 + counts))).round(DECIMALS).tolist()
        column = structs.replace(column, pairs=distinct[pairs].tolist(), rarity=rarity, weights=rarity)

        coef, out_of_fold = cross_fitted_logistic(column._tf_idf(cells), training)
        column = structs.replace(
            column, weights=coef.round(DECIMALS).tolist(), had_gaps=bool(self.missing(cells).any())
        )
        return Learnt(column, out_of_fold[None])

    def rows_wanted(self, cells: Texts) -> int:
        """Enough rows for ten million words."""
        return round(_AMPLE_WORDS / max(cells.lengths.mean(), 1))

    @property
    def features(self) -> list[str]:
        """The names of the features, such as "score of the words in note" and "log length of note"."""
        return [f"score of the words in {self.name}", f"log length of {self.name}"]

    def encode(self, cells: Texts, out: Floats) -> None:
        """Weigh each text's terms, and count its words."""
        out[0] = self._tf_idf(cells) @ np.array(self.weights)
        out[1] = np.log1p(cells.lengths)

    def rankings(self, cells: Texts, codes: Array) -> list[Floats]:
        """Score rows by whether they have a text, and by whether it has the word that goes most with the label."""
        by_missing = positive_shares(self.missing(cells).astype(int), codes)
        has = sparse_rows(np.ones(len(cells.words)), cells.rows, cells.words, (len(cells), len(cells.keys) + 1)).sign()
        telling = np.arange(has.shape[1]) == np.abs((codes - codes.mean()) @ has).argmax()
        return [by_missing, has @ telling.astype(float)]

    def watched(self, cells: Texts) -> Floats:
        """The number of words in each text."""
        return np.where(self.missing(cells), np.nan, cells.lengths)

    def bins(self, cells: Texts, edges: Floats, *, discrete: bool) -> Ints:
        """Bin texts by their length. One with few known words, as in another language, goes in the ``STRANGE`` bin."""
        is_word = np.array([key[0].isalpha() for key in cells.keys], bool)[cells.words]
        words = np.bincount(cells.rows, is_word, len(cells))
        known = np.bincount(cells.rows, is_word & (self._known(cells) >= 0), len(cells))
        by_length = Column.bins(self, cells, edges, discrete=discrete)
        return np.where(known < _LEAST_SHARE_KNOWN * words, STRANGE % self.bin_count(edges), by_length)

    @cached_property
    def _terms(self) -> list[str]:
        pairs = (divmod(code, len(self.words)) for code in self.pairs)
        return [*self.words, *(f"{self.words[first]} {self.words[second]}" for first, second in pairs)]

    def spelt(self, cells: Texts) -> Any:
        """The few terms that raise each text's score most, such as `worded with "free", "claim"`."""
        X = self._tf_idf(cells)
        effects = X.data * np.take(self.weights, X.indices)
        phrases = []
        for start, stop in pairwise(X.indptr):
            telling = start + np.argsort(-effects[start:stop], kind="stable")[:_TELLING_WORDS]
            quoted = ", ".join(f'"{self._terms[term]}"' for term in X.indices[telling[effects[telling] > 0]])
            phrases.append(f"worded with {quoted}" if quoted else "worded as it is")
        return pa.array(phrases, pa.string(), mask=self.missing(cells))

    def sql_cleaned(self, cell: str, na: Sequence[str]) -> str:
        """Refuse, since the engines share no way to split text."""
        raise InputError(f"The words of {self.name!r} cannot be weighed in SQL. Use --format python.")

    def record_encoder(self, na: Sequence[str]) -> Callable[[Any], Sequence[float] | None]:
        """Encode any text that is not missing."""
        of_text = structs.replace(self, required=True).python(na).bound()
        return lambda cell: of_text(cell) if isinstance(cell, str) else None

    def python(self, na: Sequence[str]) -> Call:
        """A call of ``text_features`` with this column's terms."""
        terms = dict(zip(self._terms, zip(self.rarity, self.weights, strict=True), strict=True))
        return Call(text_features, terms=terms, required=self.required, na=lower_case(na))


def _holders(cases: Cases, rows: Ints, terms: Ints, n_terms: int) -> Floats:
    """Count the rows, or clusters, that have each term, where a row may have a term several times."""
    entries = sparse_rows(np.ones(len(rows), np.float32), rows, terms, (len(cases), n_terms)).tocoo()
    return holders(cases, entries.row, entries.col, n_terms)


def text_features(cell: Any, terms: dict[str, Any], required: bool, na: list[Any]) -> list[float]:
    """The score of one cell's words, and its length."""
    words = [] if is_missing(cell, na) else words_in(str(cell))
    if required and not words:
        return [math.nan]

    found = [term for term in [*words, *map(" ".join, pairwise(words))] if term in terms]
    values = {term: (1 + math.log(times)) * terms[term][0] for term, times in Counter(found).items()}
    score = math.fsum(value * terms[term][1] for term, value in values.items())
    return [score / (math.hypot(*values.values()) or 1), math.log1p(len(words))]
