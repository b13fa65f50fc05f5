"""Time the peers on some of the subsamples. Run by pls.py, in an environment that has ikpls."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from ikpls.numpy import PLS
from sklearn.cross_decomposition import PLSRegression


def ikpls_slopes(shapes, index):
    model = PLS(
        algorithm=1, center_X=False, center_Y=False, scale_X=False, scale_Y=False, copy=False
    )
    model.fit(shapes, index[:, None], 1)
    return model.B[0].ravel()


def scikit_learn_slopes(shapes, index):
    return PLSRegression(1, scale=False).fit(shapes, index).coef_.ravel()


def components(shapes, indices, slopes_of, deflate):
    """With one factor, deflating the shapes equals orthogonalising the coefficients."""
    shapes -= shapes.mean(axis=0)
    found = np.empty((0, shapes.shape[1]))
    for index in (indices - indices.mean(axis=0)).T:
        slopes = slopes_of(shapes, index)
        slopes -= found @ slopes @ found
        found = np.vstack([found, slopes / np.linalg.norm(slopes)])
        if deflate:
            shapes -= np.outer(shapes @ found[-1], found[-1])
    return found


def main():
    folder = Path(sys.argv[1])
    shapes, indices, subsets = (
        np.load(folder / f"{n}.npy") for n in ("shapes", "indices", "subsets")
    )
    whole, results = components(shapes.copy(), indices, ikpls_slopes, False), {}
    for name, slopes_of, deflate in (
        ("scikit-learn", scikit_learn_slopes, True),
        ("ikpls", ikpls_slopes, True),
        ("ikpls without deflating", ikpls_slopes, False),
    ):
        start = time.process_time()
        fits = [components(shapes[rows], indices[rows], slopes_of, deflate) for rows in subsets]
        angles = np.degrees(np.arccos((np.array(fits) * whole).sum(axis=2)))
        results[name] = {"seconds": time.process_time() - start, "angles": angles.tolist()}
    print(json.dumps(results))


if __name__ == "__main__":
    main()
