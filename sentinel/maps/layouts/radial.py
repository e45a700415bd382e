"""The radial layout: one ring per level."""

import numpy as np

from sentinel.crawls.store.graph import IndexArray
from sentinel.maps.layouts import Layout, Lengths, compute_spacing

_MAX_ROW_LENGTH = 90  # A level with more nodes gets several rows.


def compute_radial_layout(levels: IndexArray, radii: Lengths, parents: IndexArray | None = None) -> Layout:
    """Lay out nodes by `levels`. The first ring is filled evenly, and other nodes stay close to their `parents`."""
    points, gap, outer_radius = np.zeros(len(levels), complex), compute_spacing(len(levels)), 0.0
    outer_radii, angles = [], np.zeros(len(levels))  # Angles are fractions of a full circle.
    for level in np.unique(levels):
        indexes = np.flatnonzero(levels == level)
        pitch = 2 * radii[indexes].max() + gap
        if len(indexes) == 1 and not outer_radius:
            outer_radius = pitch / 2 + 30
        else:
            radius = outer_radius + pitch / 2 + 24
            rows = 1
            while len(indexes) / rows > max(_MAX_ROW_LENGTH, 2 * np.pi * radius / pitch * 1.3):
                rows += 1
            columns = -(-len(indexes) // rows)
            radius = max(radius, pitch / 2 / np.sin(np.pi / max(columns, 2)))
            column, row = np.divmod(np.arange(len(indexes)), rows)
            step = np.arcsin(pitch / 2 / radius) / np.pi
            if parents is None or level == 1:
                angles[indexes] = (column + 0.5) / columns
            else:
                angles[indexes] = _spread_angles(angles[parents[indexes[::rows]]], step)[column]
            points[indexes] = -1j * (radius + row * pitch) * np.exp(2j * np.pi * (angles[indexes] + row % 2 * step / 2))
            outer_radius = radius + (rows - 0.5) * pitch + 24
        outer_radii.append(float(outer_radius))
    return Layout(points, np.zeros(len(levels)), outer_radii)


def _spread_angles(angles: Lengths, step: float) -> Lengths:
    """Return the ascending `angles`, moved so that neighbors are at least `step` apart, including first and last."""
    steps = step * np.arange(len(angles))
    pushed_forward, pushed_back = (
        np.maximum.accumulate(angles - steps),
        np.minimum.accumulate((angles - steps)[::-1])[::-1],
    )
    shifts, slack = (pushed_forward + pushed_back) / 2, max(1 - step * len(angles), 0)
    middle = (shifts[0] + shifts[-1]) / 2
    return np.asarray(shifts.clip(middle - slack / 2, middle + slack / 2) + steps)
