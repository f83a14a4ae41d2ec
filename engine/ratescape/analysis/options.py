"""The options of a fit, for Python, the command line, the page, batches and saved files alike."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from inspect import cleandoc
from typing import Any, TypeVar

from ratescape.runtime import limits
from ratescape.runtime.errors import InputError, whole_number

BRANCH_LENGTHS = ("fit", "fixed")
ASCERTAINMENT = ("auto", "none")
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Options:
    """
    branch_lengths : "fit" or "fixed"
        Re-estimate the lengths, with a mean rate of 1; or keep them, so that the rates carry the scale.
    min_bases : int
        Leave out the columns with fewer observed bases.
    seed : int
        For cross-validation and the bootstrap. Fits themselves use no random numbers.
    tree_index : int, optional
        Which tree to take from a file that holds several, counting from 1.
    shared_taxa : bool
        Keep only the taxa that both the alignment and the tree hold.
    constant_sites : four ints, optional
        How many constant columns of A, C, G and T were removed from the alignment. They are put back.
    ascertainment : "auto" or "none"
        Whether to recognise an alignment of variable sites alone, such as SNPs, and correct for it (+ASC).
    """

    branch_lengths: str = "fit"
    min_bases: int = 1
    seed: int = 0
    tree_index: int | None = None
    shared_taxa: bool = False
    constant_sites: Sequence[int] | None = None
    ascertainment: str = "auto"

    def __post_init__(self) -> None:
        checked = {
            "branch_lengths": str(self.branch_lengths).strip().lower(),
            "min_bases": whole_number(self.min_bases, "min_bases"),
            "seed": whole_number(self.seed, "seed", least=0),
            "tree_index": None if self.tree_index is None else whole_number(self.tree_index, "tree_index"),
            "shared_taxa": bool(self.shared_taxa),
            "constant_sites": _four_counts(self.constant_sites),
            "ascertainment": str(self.ascertainment).strip().lower(),
        }
        if checked["branch_lengths"] not in BRANCH_LENGTHS:
            raise InputError(f"branch_lengths must be 'fit' or 'fixed', not {self.branch_lengths!r}.")
        if checked["ascertainment"] not in ASCERTAINMENT:
            raise InputError(f"ascertainment must be 'auto' or 'none', not {self.ascertainment!r}.")
        vars(self).update(checked)

    @classmethod
    def among(cls, named: Mapping[str, Any]) -> "Options":
        """The options among these named values, such as a function's arguments."""
        return cls(**{field.name: named[field.name] for field in fields(cls)})

    def of_fitting(self) -> dict[str, Any]:
        """All but those that only say which data to read, and so mean nothing once the data are in hand."""
        return {
            name: value for name, value in vars(self).items() if name not in ("tree_index", "shared_taxa")
        }

    def check_without_tree(self) -> None:
        """Refuse the options that need a tree."""
        if self.branch_lengths == "fixed":
            raise InputError(
                "Branch lengths can be held fixed only on a given tree. Give one, or let them be fitted."
            )
        if self.tree_index is not None or self.shared_taxa:
            raise InputError("Picking one of several trees, or keeping the shared taxa, needs a tree.")


def _four_counts(counts: Any) -> tuple[int, ...] | None:
    """From four numbers, or from text such as "100,80,80,100"."""
    if counts is None or (isinstance(counts, str) and not counts.strip()):
        return None
    if isinstance(counts, str):
        counts = [int(part) if part.strip().isdecimal() else part for part in counts.split(",")]
    if not isinstance(counts, Iterable) or len(counts := list(counts)) != 4:
        raise InputError("Give the constant sites as four counts, of A, C, G and T, such as 100,80,80,100.")
    checked = tuple(whole_number(count, "A count of constant sites", least=0) for count in counts)
    limits.CELLS.check(sum(checked), "The constant sites")
    return checked


def documents_options(function: Function) -> Function:
    """Put the options' documentation in place of `{options}` in a docstring."""
    text = cleandoc(function.__doc__ or "")
    function.__doc__ = text.replace("{options}", cleandoc(Options.__doc__ or ""))
    return function
