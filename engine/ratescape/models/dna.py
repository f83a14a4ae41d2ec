"""The named DNA models. Fitting, identifiability and export all read this one table."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ratescape.runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class DnaModel:
    """`code` has a digit for each of AC, AG, AT, CG, CT and GT, as in IQ-TREE's manual.

    0 stands for an exchangeability of 1, and the other digits count through `parameters`.
    """

    name: str
    code: str
    parameters: tuple[str, ...] = ()
    equal_freqs: bool = False
    aliases: tuple[str, ...] = ()
    # Only if IQ-TREE has the model, with its parameters in this order. If not, it is exported as another.
    iqtree_name: str = ""
    # Felsenstein's form: a transition has 1 + K / (the frequency of its purines or pyrimidines).
    felsenstein: bool = False

    @cached_property
    def parameter_of_pair(self) -> Ints:
        """`code` as numbers."""
        return np.array([int(digit) for digit in self.code])

    def exchangeabilities(self, parameters: Floats, pi: Floats) -> Floats:
        """AC, AG, AT, CG, CT, GT. Leading axes hold several models at once."""
        with_one = np.concatenate([np.ones((*pi.shape[:-1], 1)), parameters], axis=-1)
        values = with_one[..., self.parameter_of_pair]
        if self.felsenstein:
            values[..., 1::3] = 1 + values[..., 1::3] / (pi[..., :2] + pi[..., 2:])
        return values

    def parameters_for_kappa(self, kappa: float) -> tuple[float, ...]:
        """`kappa` for the parameters of transitions, and 1 for the others."""
        transitions = self.parameter_of_pair[1::3]
        return tuple(kappa if j in transitions else 1.0 for j in range(1, len(self.parameters) + 1))


# Special cases come before the models that contain them.
DNA_MODELS = {
    model.name: model
    for model in (
        DnaModel("JC", "000000", equal_freqs=True, aliases=("JC69",), iqtree_name="JC"),
        DnaModel("K80", "010010", ("kappa",), equal_freqs=True, aliases=("K2P",), iqtree_name="K80"),
        DnaModel("K81", "012210", ("AG", "AT"), equal_freqs=True, aliases=("K3", "K3P"), iqtree_name="K81"),
        DnaModel("F81", "000000", iqtree_name="F81"),
        DnaModel("F84", "010010", ("K",), felsenstein=True),
        DnaModel("HKY", "010010", ("kappa",), aliases=("HKY85",), iqtree_name="HKY"),
        DnaModel("TN93", "010020", ("kappa_AG", "kappa_CT"), aliases=("TN", "TrN"), iqtree_name="TN"),
        DnaModel("GTR", "123450", ("AC", "AG", "AT", "CG", "CT"), aliases=("REV",), iqtree_name="GTR"),
    )
}
