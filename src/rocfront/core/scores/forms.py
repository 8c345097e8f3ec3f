"""The forms of a score, by the tags under which they are saved."""

from rocfront.core.scores.additive import Additive
from rocfront.core.scores.distance import Distance
from rocfront.core.scores.kernel import KernelExpansion
from rocfront.core.scores.linear import Linear
from rocfront.core.scores.marker import Marker
from rocfront.core.scores.network import Network
from rocfront.core.scores.points import Points
from rocfront.core.scores.quadratic import Quadratic
from rocfront.core.scores.scorer import Form
from rocfront.core.scores.sum import Sum
from rocfront.core.scores.times_amount import TimesAmount
from rocfront.core.scores.trees import Trees

_BUILT_IN = (Linear, Marker, Quadratic, Additive, Points, Trees, Network, KernelExpansion, Sum, TimesAmount, Distance)
FORMS: dict[str, type[Form]] = {str(form.__struct_config__.tag): form for form in _BUILT_IN}
