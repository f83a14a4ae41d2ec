"""Turn named rows of letters into an `Alignment`, or say what is wrong with them."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ratescape.data.alignment import LETTERS, MISSING, Alignment
from ratescape.data.sources import shorten
from ratescape.runtime.arrays import Bytes
from ratescape.runtime.errors import InputError
from ratescape.runtime.limits import CELLS

Row = tuple[str, str]  # a name and its letters

AMBIGUOUS = "RYSWKMBDHV"
UNKNOWN = "N?X.~*"
PROTEIN_ONLY = "EFILPQ"
# The symbol table. Lower case means the same; anything else is refused.
STATES = (
    {letter: state for state, letter in enumerate(LETTERS)}
    | {"U": LETTERS.index("T")}
    | dict.fromkeys(UNKNOWN, MISSING)
)
TO_STATES = bytes(STATES.get(chr(code).upper(), 0) if code < 128 else 0 for code in range(256))


def to_states(letters: str) -> bytes:
    """One state per letter, and 0 for what is no symbol."""
    return letters.encode(errors="backslashreplace").translate(TO_STATES)


def is_sequence(text: str) -> bool:
    """Whether there is nothing but symbols and blanks."""
    return 0 not in to_states("".join(text.split()))


def collapse_sets(letters: str) -> str:
    """Write each `{AG}` or `(A,G)` as one letter."""

    def letter(found: re.Match[str]) -> str:
        state = 0
        for member in re.findall(r"[^\s,]", found[1].upper()):
            if member not in STATES:
                return member
            state |= STATES[member]
        return LETTERS[state]

    return re.sub(r"[{(]([^{}()]*)[})]", letter, letters) if "{" in letters or "(" in letters else letters


def build_alignment(rows: Iterable[Row], source: str) -> Alignment:
    """Take the rows one at a time, so that only the states are ever held whole."""
    lengths: dict[str, int] = {}
    dots: dict[int, bytes] = {}
    states = bytearray()
    counts = np.zeros(128, dtype=np.int64)
    for name, letters in rows:
        if not name.strip():
            raise InputError(f"{source}: sequence {len(lengths) + 1} has no name.")
        if name in lengths:
            raise InputError(
                f"{source}: the name {shorten(name)!r} occurs twice (sequences "
                f"{list(lengths).index(name) + 1} and {len(lengths) + 1}). Rename or remove one."
            )
        CELLS.check(len(states) + len(letters), source)
        row = to_states(letters)
        if 0 in row:
            letters = "".join(letters.split())
            row = to_states(letters)
            if 0 in row:
                raise bad_symbol(name, letters, row.index(0), source)
        codes = letters.encode()
        counts += np.bincount(
            np.frombuffer(codes.translate(None, b"ACGTacgt-.").upper(), np.uint8), minlength=128
        )
        if b"." in codes:
            is_dot = np.frombuffer(codes, np.uint8) == ord(".")
            counts[ord(".")] += np.count_nonzero(is_dot)
            dots[len(lengths)] = np.packbits(is_dot).tobytes()
        lengths[name] = len(row)
        states += row
    check_lengths(lengths, source)
    if len(lengths) == 1:
        raise InputError(f"{source}: there is only one sequence, {shorten(name)!r}. At least two are needed.")
    matrix = np.frombuffer(states, np.uint8).reshape(len(lengths), -1)
    names = tuple(lengths)
    if dots:
        check_dots(names, matrix, dots, source)
    return Alignment(names, matrix, source, summarise(counts.tolist()))


def bad_symbol(name: str, letters: str, site: int, source: str) -> InputError:
    place = f"{source}: sequence {shorten(name)!r} has {letters[site]!r} at site {site + 1}"
    sample = letters[site : site + 10_000].upper()
    # One letter in three of a protein cannot be DNA; a stray letter is a typing error.
    if sum(map(sample.count, PROTEIN_ONLY)) > max(2, 0.1 * sum(map(str.isalpha, sample))):
        return InputError(f"{place}, and looks like protein (amino acids). ratescape reads DNA and RNA only.")
    return InputError(
        f"{place}, which is no DNA symbol. The symbols are A C G T U, the IUPAC codes "
        f"{' '.join(AMBIGUOUS)}, and - {' '.join(UNKNOWN)} for gaps and missing data."
    )


def check_lengths(lengths: dict[str, int], source: str) -> None:
    if not lengths:
        raise InputError(f"{source}: there are no sequences.")
    usual = Counter(lengths.values()).most_common(1)[0][0]
    odd = [name for name, length in lengths.items() if length != usual]
    if odd:
        reference = next(name for name, length in lengths.items() if length == usual)
        others = f" In all, {len(odd)} of {len(lengths)} differ from that." if len(odd) > 1 else ""
        raise InputError(
            f"{source}: sequence {shorten(odd[0])!r} has {lengths[odd[0]]} sites, but "
            f"{shorten(reference)!r} has {usual}.{others} The sequences must be aligned to one length."
        )
    if usual == 0:
        raise InputError(f"{source}: the sequences are empty.")


def check_dots(names: tuple[str, ...], states: Bytes, dots: dict[int, bytes], source: str) -> None:
    """Refuse dots that stand for a reference row's base. `dots` has a bit mask for each row with any.

    Between gaps, even unrelated rows share a quarter of their bases. Between match dots, they share none.
    """
    reference = min(range(len(names)), key=lambda row: int.from_bytes(dots.get(row, b"")).bit_count())
    known = states[reference] != MISSING
    for row, mask in dots.items():
        shown = np.count_nonzero(known & (states[row] != MISSING))
        if row == reference or (shown == 0 and reference in dots):
            continue
        if np.count_nonzero(known & (states[row] == states[reference])) <= 0.05 * shown:
            hidden = known & np.unpackbits(np.frombuffer(mask, np.uint8), count=len(known)).view(bool)
            if hidden.any():
                raise match_dots(names[row], int(hidden.argmax()), repr(shorten(names[reference])), source)


def match_dots(name: str, site: int, reference: str, source: str) -> InputError:
    return InputError(
        f"{source}: sequence {shorten(name)!r} has a dot at site {site + 1}, and the dots may mean "
        f"“same as {reference}” (match dots). If so, save the alignment with every base written out, or as "
        "NEXUS with MATCHCHAR=. in its FORMAT. If they are gaps, replace them with '-'."
    )


def summarise(counts: list[int]) -> tuple[str, ...]:
    """One note on every symbol other than A, C, G, T and '-'."""
    parts = []
    for symbols, meaning in ("U", "T"), (AMBIGUOUS, "ambiguous"), (UNKNOWN, "missing data"):
        if found := [symbol for symbol in symbols if counts[ord(symbol)]]:
            total = sum(counts[ord(symbol)] for symbol in found)
            letters = "1 letter" if total == 1 else f"{total:,} letters"
            listed = ", ".join(symbol if symbol.isalpha() else repr(symbol) for symbol in found)
            parts.append(f"{letters} ({listed}) as {meaning}")
    if len(parts) > 1:
        parts[-2:] = [" and ".join(parts[-2:])]
    return (f"Read {', '.join(parts)}.",) if parts else ()
