"""The checks, one to a file."""

from glassgrad.debug._doctor.checks.broadcasts import Broadcasts
from glassgrad.debug._doctor.checks.constant_terms import ConstantTerms
from glassgrad.debug._doctor.checks.cuts import Cuts
from glassgrad.debug._doctor.checks.double_activations import DoubleActivations
from glassgrad.debug._doctor.checks.functions import Functions
from glassgrad.debug._doctor.checks.gradient_sizes import GradientSizes
from glassgrad.debug._doctor.checks.history import History
from glassgrad.debug._doctor.checks.leftovers import Leftovers
from glassgrad.debug._doctor.checks.mixing import Mixing
from glassgrad.debug._doctor.checks.modes import Modes
from glassgrad.debug._doctor.checks.named_copies import NamedCopies
from glassgrad.debug._doctor.checks.non_finite import NonFinite
from glassgrad.debug._doctor.checks.numpy_writes import NumpyWrites
from glassgrad.debug._doctor.checks.restarts import Restarts
from glassgrad.debug._doctor.checks.schedules import Schedules
from glassgrad.debug._doctor.checks.step_sizes import StepSizes
from glassgrad.debug._doctor.checks.strays import Strays
from glassgrad.debug._doctor.checks.units import Units
from glassgrad.debug._doctor.checks.warned import Warned

CHECKS = (
    Cuts,
    ConstantTerms,
    Strays,
    Broadcasts,
    DoubleActivations,
    Mixing,
    Functions,
    Units,
    GradientSizes,
    StepSizes,
    NonFinite,
    Schedules,
    Restarts,
    History,
    Modes,
    NumpyWrites,
    NamedCopies,
    Leftovers,
    Warned,
)
