"""Geometry on the sphere of radius 2, where the Fisher-Rao distance between profiles is arc length.

Equation numbers are those of Zhang et al. 2020. Points lie along the last axis.
"""

import numpy as np

RADIUS = 2.0


def to_sphere(counts: np.ndarray) -> np.ndarray:
    """Map counts (..., antibodies) to points (Eq. 10). Every cell needs at least one count."""
    totals = np.sum(counts, axis=-1, keepdims=True, dtype=np.float64)
    if (totals <= 0).any():
        raise ValueError("a cell without counts has no place on the sphere")
    return RADIUS * np.sqrt(counts / totals)


def distance(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Geodesic distance (Eq. 9), in a form that stays accurate for tiny angles."""
    return 2 * RADIUS * np.arctan2(np.linalg.norm(x - y, axis=-1), np.linalg.norm(x + y, axis=-1))


def exp_map(base: np.ndarray, tangent: np.ndarray) -> np.ndarray:
    """The point reached from `base` along `tangent` (Eq. 12)."""
    angle = np.linalg.norm(tangent, axis=-1, keepdims=True) / RADIUS
    return base * np.cos(angle) + tangent * np.sinc(angle / np.pi)


def log_map(base: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The tangent vectors at `base` that lead to `points` (Eq. 13)."""
    angle = distance(base, points)[..., None] / RADIUS
    return (points - base * np.cos(angle)) / np.sinc(angle / np.pi)


def riemannian_mean(
    points: np.ndarray, weights: np.ndarray | None = None, *, tolerance: float = 1e-12, max_steps: int = 500
) -> np.ndarray:
    """The point with the least weighted sum of squared distances to `points` (cells, antibodies) (Eq. 14).

    Raises ArithmeticError where the steps do not settle, which needs points beyond one hemisphere.
    """
    weights = np.ones(len(points)) if weights is None else np.asarray(weights, dtype=np.float64)
    if (weights < 0).any() or not weights.sum() > 0:
        raise ValueError("a mean needs at least one point, and weights that are not negative or all zero")
    weights = weights / weights.sum()
    mean = weights @ points
    for _ in range(max_steps):
        mean *= RADIUS / np.linalg.norm(mean)
        # The mean of log_map(mean, points), as two matrix-vector products. Only angle / sin(angle) is
        # needed, which is flat near 0, so arccos loses nothing here.
        cosine = np.clip(points @ mean / RADIUS**2, -1, 1)
        pull = weights / np.sinc(np.arccos(cosine) / np.pi)
        step = pull @ points - (pull @ cosine) * mean
        mean = exp_map(mean, step)
        if np.linalg.norm(step) < tolerance:
            return mean
    raise ArithmeticError(f"the Riemannian mean did not converge in {max_steps} steps")


def rotate(points: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Turn `points` in the plane of `source` and `target`, so that the one lands on the other (Eq. 17)."""
    # Two reflections make the rotation, with no division by its angle.
    x, z = source / RADIUS, target / RADIUS
    along = np.stack([points @ (x + z) / (1 + x @ z), points @ x], axis=-1)
    return points + along @ np.stack([-(x + z), 2 * z])
