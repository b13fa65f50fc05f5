"""How a path kernel ends, and the limits that both kernels keep."""

from refold.compiled import inner_loop

SOLVED = 0
FULL = 1  # the active set needs more slots
STUCK = 2  # one lambda took MOST_STEPS

MOST_STEPS = 20_000
TOLERANCE = 9e-7  # the KKT residual that every solution stays within

# The ridge penalty of a column that is to have none. It moves a coefficient by about 1e-7 of
# itself, and keeps it finite where the column separates the outcomes or repeats others.
FAINT_RIDGE = 1e-8


@inner_loop
def allowed_residual(penalty: float, tolerance: float) -> float:
    """The KKT residual allowed at one lambda: less where lambda itself is tiny."""
    return max(tolerance * min(1.0, 100.0 * penalty), 1e-12)
