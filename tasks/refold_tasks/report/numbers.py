"""Numbers as the page shows them."""

import math
from typing import Any


def shown(value: Any) -> str:
    if value is None or value != value:
        return "\N{EN DASH}"
    if not isinstance(value, float):
        return str(value)
    return f"{value:,.0f}" if math.isfinite(value) and 100 <= abs(value) < 1e9 else f"{value:z.3g}"


def shown_p(p_value: float) -> Any:
    return "<0.001" if p_value < 0.001 else float(f"{p_value:.2g}")


def with_interval(
    value: float | None, low: float | None = None, high: float | None = None, decimals: int = 2
) -> str:
    if value is None or value != value:
        return shown(None)
    if low is None or low != low:
        return f"{value:z.{decimals}f}"
    text = f"{value:z.{decimals}f} ({low:z.{decimals}f} to {high:z.{decimals}f})"
    return text.replace(" ", "\N{NO-BREAK SPACE}")
