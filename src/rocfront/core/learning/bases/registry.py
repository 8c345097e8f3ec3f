"""The bases by name, from the simplest."""

from rocfront.core.learning.bases.basis import Basis, LinearBasis
from rocfront.core.learning.bases.spline import SplineBasis
from rocfront.core.textbook.kernel_basis import KernelBasis

BASES: dict[str, Basis] = {basis.name: basis for basis in (LinearBasis(), SplineBasis(), KernelBasis())}
