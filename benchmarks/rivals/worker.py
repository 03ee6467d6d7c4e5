"""Runs in the peers' environment: `python worker.py POINTS.npy OUT.npz SIZES PEER...`, with comma-separated sizes.

A peer takes the points, does the work that all sizes share, and returns a function from a size to a summary. Each
summary is charged the CPU time of both steps. Imports are not charged.
"""

import sys
import time

import bico
import coreax.data
import coreax.kernels
import coreax.solvers
import coresets
import jax
import numpy as np
import twinning
from goodpoints import compress, kt
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

SEED = 0


def equal_weights(points, rows):
    return points[np.asarray(rows)], np.full(len(rows), len(points) / len(rows))


def uniform(points):
    return lambda size: equal_weights(points, np.random.default_rng(SEED).choice(len(points), size, replace=False))


def sensitivity(points):
    np.random.seed(SEED)  # noqa: NPY002 (coresets draws from the global generator)
    return coresets.KMeansCoreset(points, n_clusters=1, random_state=SEED).generate_coreset


def bico_tree(points):
    def make(size):
        tree = bico.BICO(n_clusters=1, summary_size=size, random_state=SEED).fit(points)
        return tree.coreset_points_, tree.coreset_weights_

    return make


def twins(points):
    return lambda size: equal_weights(points, twinning.twin(points, -(-len(points) // size), u1=0))


def kmeans(points):
    def make(size):
        model = KMeans(size, random_state=SEED).fit(points)
        return model.cluster_centers_, np.bincount(model.labels_, minlength=size)

    return make


class NegativeDistance(coreax.kernels.ScalarValuedKernel):
    def compute_elementwise(self, x, y):
        return -jax.numpy.linalg.norm(x - y)


def herding(points):
    data = coreax.data.Data(jax.numpy.asarray(points - points.mean(axis=0)))
    state = coreax.solvers.HerdingState(NegativeDistance().gramian_row_mean(data, block_size=1024))
    jax.block_until_ready(state)

    def make(size):
        solver = coreax.solvers.KernelHerding(size, NegativeDistance(), block_size=1024)
        subset, _ = solver.reduce(data, state)
        for _ in range(3):
            subset, _ = solver.refine(subset, state)
        return equal_weights(points, subset.unweighted_indices)

    return make


def gram(rows):
    """The distance kernel |x| + |y| - |x - y| between all pairs of rows."""
    norms, matrix = np.linalg.norm(rows, axis=1), cdist(rows, rows)
    np.subtract(norms, matrix, out=matrix)
    matrix += norms[:, None]
    return matrix


def thin(rows, size):
    matrix = gram(rows)
    return kt.thin_K(matrix, matrix, int(np.ceil(np.log2(len(rows) / size))), seed=SEED, unique=2 * size == len(rows))


def compressor(centred):
    halve = compress.symmetrize(lambda rows: thin(rows, len(rows) // 2), seed=np.random.default_rng(SEED))
    kept = compress.compress(centred, halve, g=4)
    return lambda size: kept[thin(centred[kept], size)]


def compresspp(points):
    choose = compressor(points - points.mean(axis=0))
    return lambda size: equal_weights(points, choose(size))


def refined(points):
    centred = points - points.mean(axis=0)
    choose, norms = compressor(centred), np.linalg.norm(centred, axis=1)
    distances = np.concatenate([cdist(rows, centred).mean(axis=1) for rows in np.array_split(centred, 8192)])

    def kernel(some, rows):
        if some is rows:
            return 2 * norms
        return (
            np.linalg.norm(some) + (norms if rows is centred else np.linalg.norm(rows, axis=1)) - cdist(some, rows)[0]
        )

    means = norms + norms.mean() - distances
    return lambda size: equal_weights(points, kt.refine_X(centred, choose(size), kernel, meanK=means))


PEERS = {
    "uniform": uniform,
    "coresets": sensitivity,
    "bico": bico_tree,
    "twinning": twins,
    "KMeans": kmeans,
    "coreax herding": herding,
    "Compress++": compresspp,
    "Compress++ refined": refined,
}


def main(source, target, sizes, *names):
    points, results = np.load(source), {}
    for name in names or PEERS:
        started = time.process_time()
        make = PEERS[name](points)
        shared = time.process_time() - started
        for size in sizes.split(","):
            started = time.process_time()
            coords, weights = make(int(size))
            results[f"{name}/{size}/seconds"] = shared + time.process_time() - started
            results[f"{name}/{size}/table"] = np.column_stack([coords, weights])
    np.savez(target, **results)


if __name__ == "__main__":
    main(*sys.argv[1:])
