"""Load for the classroom benchmark: a visit here keeps a fit of 1028 taxa in the job pool for a while."""

import time
from functools import partial

import panel as pn

import ratescape
from ratescape_explorer.shell.jobs import POOL, Job


def fits(seconds, clock=time.monotonic, library=ratescape):
    """Its arguments outlive this script's globals, which vanish with the visitor."""
    deadline = clock() + seconds
    while True:
        for step in library.fit_steps(*library.example("16s-1028"), "GTR+F+R4"):
            yield step
            if clock() > deadline:
                return


POOL.submit(Job(partial(fits, min(float(pn.state.session_args["seconds"][0]), 60))))
pn.pane.Str("Fitting").servable()
