"""Support vector machines that solve the textbook problem and prove that they did."""

from svmcore.certificate import Certificate
from svmcore.linear import LinearSVM

__all__ = ["Certificate", "LinearSVM"]
