"""Synthetic left ventricles whose volumes are known exactly.

A surface is an ellipsoid cut off at the base, tapered, oval in section and bent. With s running
from the base to 1 at the apex, its radius is R sqrt(1 - s²) (1 - taper s), times a factor for the
angle that keeps the area of a section. Bending shears the sections, so the volume stays the
integral of a polynomial.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial import Polynomial
from numpy.typing import NDArray

from refold.arrays import Floats, Ints

AROUND, RINGS = 36, 16
_BASE = -0.45


@dataclass(frozen=True)
class Cup:
    """One surface at one phase, in mm, with its apex at -z."""

    radius: float = 25.0
    length: float = 90.0
    taper: float = 0.0
    base: float = 0.0  # its z
    ripples: tuple[complex, ...] = (0j, 0j, 0j)  # of the radius, 1, 2 and 3 times around
    bend: complex = 0j  # how far the apex lies off the axis, as x + iy

    @property
    def volume(self) -> float:
        """In ml, of the smooth surface. Its mesh holds about 1% less."""
        areas = (Polynomial([1, 0, -1]) * Polynomial([1, -self.taper]) ** 2).integ()
        mean_area = np.pi * self.radius**2 * (areas(1) - areas(_BASE)) / (1 - _BASE)
        return float(mean_area * self.length / 1000)

    def holding(self, volume: float) -> "Cup":
        return replace(self, radius=self.radius * np.sqrt(volume / self.volume))

    def points(self) -> Floats:
        """Ring by ring from the base, then the apex."""
        levels = np.sin(np.linspace(np.arcsin(_BASE), np.pi / 2, RINGS + 1))[:, None]
        turns = np.exp(2j * np.pi * np.arange(AROUND) / AROUND)
        ripples = np.array(self.ripples)
        oval = 1 + (ripples @ turns ** np.arange(1, 4)[:, None]).real
        radii = self.radius * np.sqrt(1 - levels**2) * (1 - self.taper * levels)
        depths = (levels - _BASE) / (1 - _BASE)
        plane = radii * oval / np.sqrt((oval**2).mean()) * turns + self.bend * depths**2
        heights = np.broadcast_to(self.base - self.length * depths, plane.shape)
        points = np.stack([plane.real, plane.imag, heights], axis=-1).reshape(-1, 3)
        return points[: RINGS * AROUND + 1]


def cup_faces() -> Ints:
    here = np.arange(RINGS * AROUND).reshape(RINGS, AROUND)
    below = np.minimum(here + AROUND, RINGS * AROUND)
    beside, diagonal = np.roll(here, -1, axis=1), np.roll(below, -1, axis=1)
    upper = np.stack([here, below, beside], axis=-1).reshape(-1, 3)
    lower = np.stack([beside, below, diagonal], axis=-1)[:-1].reshape(-1, 3)
    return np.vstack([upper, lower])


@dataclass(frozen=True)
class Heart:
    cups: tuple[Cup, ...]  # endocardium and epicardium at end-diastole, then at end-systole

    @property
    def truth(self) -> dict[str, float]:
        edv, outer, esv, _ = (cup.volume for cup in self.cups)
        return {"EDV": edv, "ESV": esv, "EF": 100 * (1 - esv / edv), "Mass": 1.05 * (outer - edv)}

    def points(self) -> Floats:
        return np.stack([cup.points() for cup in self.cups])


def draw_heart(rng: np.random.Generator, infarct: bool, bsa: float) -> Heart:
    """After an infarct, the ventricle is larger, rounder and thinner, and ejects less."""
    damage = rng.normal(1.0, 0.4) if infarct else rng.normal(0.0, 0.2)
    edv = bsa * 68 * np.exp(0.3 * damage + rng.normal(0, 0.16))
    sphericity = 0.37 * np.exp(0.1 * damage + rng.normal(0, 0.14))
    ejected = np.clip(rng.normal(0.63 - 0.17 * damage, 0.06), 0.12, 0.8)
    shortening = np.clip(rng.normal(0.02 + 0.18 * ejected, 0.025), 0.01, 0.25)
    length = np.cbrt(6000 * edv / (np.pi * sphericity))
    ripples, bend = _complex(rng, 0.035, 3), _complex(rng, 2.0, 1)[0]
    taper = rng.normal(0.05 - 0.04 * damage, 0.08)
    ed = Cup(length=length, taper=taper, base=length / 3, ripples=tuple(ripples), bend=bend)
    ed = ed.holding(edv)
    # A scarred wall lags behind, which the indices do not measure.
    lag = np.array([0.05 * damage, 0, 0]) + _complex(rng, 0.03, 3)
    es = replace(
        ed,
        length=length * (1 - shortening),
        base=ed.base - length * shortening * rng.uniform(0.7, 1),
        taper=taper + rng.normal(0.08, 0.05),
        ripples=tuple(ripples + lag),
    ).holding(edv * (1 - ejected))
    thickness = 9 * np.sqrt(bsa / 1.9) * np.exp(-0.05 * damage + rng.normal(0, 0.14))
    outer_ed = replace(ed, radius=ed.radius + thickness, length=length + 0.7 * thickness)
    outer_es = replace(es, length=es.length + 0.9 * thickness, ripples=ed.ripples)
    return Heart((ed, outer_ed, es, outer_es.holding(es.volume + outer_ed.volume - edv)))


def _complex(rng: np.random.Generator, spread: float, count: int) -> NDArray[np.complex128]:
    return np.asarray(rng.normal(0, spread, (count, 2)) @ [1, 1j])
