"""Running pinna embed on arrays."""

import io

import numpy as np

from program import pinna


def as_text(points):
    text = io.StringIO()
    np.savetxt(text, points, "%.17g", ",")
    return text.getvalue()


def embed(points, *options):
    return np.loadtxt(io.StringIO(pinna("embed", "-", *options, input=as_text(points)).stdout), delimiter=",", ndmin=2)


def with_clouds(clouds):
    """From clouds x points x columns to rows whose first column numbers their cloud."""
    return np.c_[np.repeat(np.arange(len(clouds)), clouds.shape[1]), np.concatenate(clouds)]


def explained(truth, coordinates):
    """The share of each column's variance that a linear function of the coordinates accounts for."""
    basis = np.c_[coordinates, np.ones(len(coordinates))]
    residual = truth - basis @ np.linalg.lstsq(basis, truth, rcond=None)[0]
    return 1 - residual.var(axis=0) / truth.var(axis=0)
