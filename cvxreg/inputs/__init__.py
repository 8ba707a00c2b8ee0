"""Users' arguments to private float64 copies, or an InputError that names the fix."""

from cvxreg.inputs.arrays import LARGEST_ENTRY as LARGEST_ENTRY
from cvxreg.inputs.arrays import labels as labels
from cvxreg.inputs.arrays import matrix as matrix
from cvxreg.inputs.arrays import nonnegative as nonnegative
from cvxreg.inputs.arrays import require_finite as require_finite
from cvxreg.inputs.arrays import sized_vector as sized_vector
from cvxreg.inputs.arrays import vector as vector
from cvxreg.inputs.arrays import weights as weights
from cvxreg.inputs.conversion import array as array
from cvxreg.inputs.scalars import choice as choice
from cvxreg.inputs.scalars import choices as choices
from cvxreg.inputs.scalars import count as count
from cvxreg.inputs.scalars import flag as flag
from cvxreg.inputs.scalars import is_number as is_number
from cvxreg.inputs.scalars import number as number
from cvxreg.inputs.scalars import require_room as require_room
from cvxreg.inputs.scalars import several as several
from cvxreg.inputs.scalars import side as side
