"""Pegasos: stochastic subgradient descent on the primal (Shalev-Shwartz, Singer and Srebro, 2007).

It minimises  ½λ‖w‖² + the mean hinge loss.  Each step shrinks w and, if its sample lies within the
margin, moves w and b toward that sample.
"""

import numpy as np
from numpy import ndarray

from svmcore.jit import compiled
from svmcore.rows import CentredRows, add_centred, row_dot

# The bias steps like the weight of a constant feature with this share of the variance.
_RHO = 0.1


@compiled
def pegasos_pass(
    samples: CentredRows,
    pulls: ndarray,
    order: ndarray,
    regularization: float,
    steps: int,
    current: ndarray,
    average: ndarray,
) -> None:
    """One subgradient step on the primal per sample of `order`, after `steps` earlier ones.

    `pulls` holds yᵢ · weightᵢ. `current` and `average` each hold w and then b.
    """
    X, centre, variance, _ = samples
    w, rho = current[:-1], _RHO * variance
    for i in order:
        steps += 1
        rate = 1 / (regularization * steps + variance)
        margin = np.sign(pulls[i]) * (row_dot(w, X[i]) - row_dot(w, centre) + current[-1])
        for j in range(len(w)):
            w[j] *= 1 - rate * regularization
        if margin < 1:
            add_centred(w, rate * pulls[i], X[i], centre)
            current[-1] += rate * pulls[i] * rho
        share = 4 / (steps + 3)  # step t weighs about t³, so the poor early ones fade
        for j in range(len(current)):
            average[j] += share * (current[j] - average[j])
