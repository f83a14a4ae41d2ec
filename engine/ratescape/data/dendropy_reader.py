"""DendroPy's reader of one tree, set up to keep names as given and to refuse what it would misread."""

import io
import re
import sys
import threading
from typing import Any

import dendropy
from dendropy.dataio.nexusprocessing import NexusTokenizer
from dendropy.dataio.nexusreader import NexusReader
from dendropy.utility.error import DataParseError

from ratescape.data.sources import shorten
from ratescape.runtime.errors import InputError

RECURSION_LIMIT_LOCK = threading.Lock()
MARKS = frozenset("(),:;")
# DendroPy takes a quoted bracket for a real one, unless this is added to it. No UTF-8 text holds it.
QUOTED = "\ud800"
PAML_MARK = re.compile(r"\s[#$]\s*\d+$")
END = ";end;"
# What DendroPy would let pass, by the last few tokens: 0 is a whole number, and x any other word.
SLIPS = {
    (":0,0,", ":0,0)"): "a branch length has a decimal comma, where Newick needs a point",
    (":0:", ":x:"): "a branch has two lengths, or a name with a colon needs 'quotes'",
    (",)",): "a tip has no name",
    (
        "0(",
        "x(",
        ")(",
    ): "a comma or semicolon is missing before '(', or a name with parentheses needs 'quotes'",
}
ANY_SLIP = sum(SLIPS, ())


class Tokens(NexusTokenizer):
    """Within the tree, an unquoted name may hold blanks, `=` and braces."""

    def __init__(self, stream: io.StringIO, delimiters: str) -> None:
        super().__init__(stream, preserve_unquoted_underscores=True)
        self.quote_chars, self.captured_delimiters, self.comment_begin = set("'\""), set(delimiters), ""
        self.in_tree, self.recent = False, ""

    def _skip_to_significant_char(self) -> None:
        while self._cur_char.isspace():
            self._get_next_char()

    def __next__(self) -> str:
        try:
            token: str = super().__next__()
        except StopIteration:  # some of DendroPy's loops would never end
            raise DataParseError("the tree ends too soon") from None
        if self.is_token_quoted:
            token += QUOTED * (token in MARKS)
        elif token == "=" and not self.in_tree:
            self.in_tree, self.captured_delimiters, self.uncaptured_delimiters = True, set(MARKS), ""
            return token
        elif "[" in token or (self.recent.endswith(";") and token != "end"):
            raise DataParseError("a quote has no partner")
        elif self.recent.endswith(("x", "0", ")")) and PAML_MARK.match(f" {token.strip()}"):
            return next(self)
        else:
            token = PAML_MARK.sub("", token.strip()).strip()
        if self.in_tree:
            self.recent = self.recent[-4:] + (token if token in MARKS else "0" if token.isdigit() else "x")
        if self.recent.endswith(ANY_SLIP):
            raise DataParseError(next(fault for ends, fault in SLIPS.items() if self.recent.endswith(ends)))
        self.current_token = token
        return token


class Taxa(dendropy.TaxonNamespace):
    """Every label is a new taxon. DendroPy would merge repeats, and search the whole list for each."""

    def require_taxon(self, label: str) -> Any:
        return self.new_taxon(label)

    get_taxon = require_taxon


def parse_tree(command: str, source: str, *, labels: str = "", translate: str = "") -> Any:
    """The DendroPy tree in `name = (...)`, given the rest of the TAXLABELS and TRANSLATE commands."""
    reader = NexusReader(case_sensitive_taxon_labels=True, suppress_leaf_node_taxa=not (labels or translate))
    text = "#NEXUS begin trees; "
    if translate:
        text += f"translate {translate.rstrip().removesuffix(',')}; "
    elif labels:
        text = f"#NEXUS begin taxa; taxlabels {labels}; end; begin trees; "
        reader._file_specified_ntax = sys.maxsize
    start = len(text := text + "tree ")
    text += command.rstrip("; \t\n")
    stream = io.StringIO(text + END)
    tokens = Tokens(stream, ",;=" if translate else ";=")
    reader.create_tokenizer = lambda *_, **__: setattr(reader, "_nexus_tokenizer", tokens)
    # DendroPy recurses once a level, in Python frames only, which cost no C stack.
    with RECURSION_LIMIT_LOCK:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + command.count("("))
        try:
            trees = dendropy.TreeList(taxon_namespace=Taxa(is_case_sensitive=True))
            reader.read_tree_lists(stream, lambda label: trees.taxon_namespace, lambda **_: trees, trees)
        except DataParseError as error:
            end = stream.tell()
            near = " ".join(
                text[max(end - 40, text.find("(", start) if end > start else 0) : end + 10].split()
            )
            raise InputError(f"{source}, near {near!r}: {explain(error)}.") from None
        finally:
            sys.setrecursionlimit(limit)
    return trees[0]


def explain(error: Any) -> str:
    if isinstance(error, NexusTokenizer.UnterminatedQuoteError):
        return "a quote is never closed"
    if "Duplicate" in type(error).__name__:
        return f"the tip name {shorten(error.message.rpartition(': ')[2])!r} occurs more than once"
    if re.match("Unbalanced|Incomplete", error.message):
        return "unbalanced parentheses. The file may be cut short"
    return shorten(error.message.replace(QUOTED, "").rstrip("."), 200)
