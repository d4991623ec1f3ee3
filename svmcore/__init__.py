"""Support vector machines that solve the textbook problem, and prove that they did.

To read the code, start at `problem`, then `certificate`, then one of the `solvers`. The estimators,
`linear` and `kernel`, run the `checks` on their input and call a solver.
"""

from svmcore.certificate import Certificate
from svmcore.cross_validation import cross_validate_c
from svmcore.drawing import draw_fit
from svmcore.estimator import ConvergenceWarning
from svmcore.kernel import KernelSVM
from svmcore.linear import LinearSVM
from svmcore.pegasos import PegasosSVM
from svmcore.qp import dual_qp, primal_qp
from svmcore.reduction import ReducedSVM, reduce_svm

__all__ = [
    "Certificate",
    "ConvergenceWarning",
    "KernelSVM",
    "LinearSVM",
    "PegasosSVM",
    "ReducedSVM",
    "cross_validate_c",
    "draw_fit",
    "dual_qp",
    "primal_qp",
    "reduce_svm",
]
