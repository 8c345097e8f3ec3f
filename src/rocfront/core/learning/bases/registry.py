"""The bases by name, from the simplest."""

from rocfront.core.learning.bases.basis import Basis, LinearBasis
from rocfront.core.learning.bases.kernel import KernelBasis
from rocfront.core.learning.bases.spline import SplineBasis

BASES: dict[str, Basis] = {basis.name: basis for basis in (LinearBasis(), SplineBasis(), KernelBasis())}
