"""The parts of the proof over boxes, each against direct evaluation."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from awkward import SHAPES, SUMMARIES, awkward_input, awkward_summary, costs, errors
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import binom

import corebound as cb
from corebound.adversaries._far_field import FarField
from corebound.adversaries._scaled_pair import Scene
from corebound.adversaries.branch_and_bound.cover import HINTS, LOWER, SIDE, TOLERANCE, Boxes
from corebound.adversaries.branch_and_bound.frontier import require_frontier
from corebound.adversaries.branch_and_bound.taylor.bernstein import control_table
from corebound.adversaries.branch_and_bound.taylor.bounds import Bounder
from corebound.adversaries.branch_and_bound.taylor.enclosure import OVER, UNDER, Frontiers, enclose
from corebound.adversaries.branch_and_bound.taylor.series import RATIO, STEPS, remainder, series
from corebound.adversaries.branch_and_bound.taylor.steering import judge
from corebound.adversaries.branch_and_bound.tree import CHILD, START, STOP, grow
from corebound.adversaries.branch_and_bound.two_centres import corners
from corebound.adversaries.branch_and_bound.two_centres.search import PairSearch
from corebound.adversaries.branch_and_bound.two_centres.steering import PLAN
from corebound.certificate import Budget
from corebound.problem import Problem

thorough = settings(max_examples=3 * settings().max_examples)


@st.composite
def scenes(draw, dimensions=(1, 2, 3), centres=(1, 2, 3), powers=(1, 1, 1, 1.5, 2, 3, 4)):
    """A scene, its two sets in its own units, and a generator."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d, k, z = (draw(st.sampled_from(values)) for values in ((7, 60), dimensions, centres, powers))
    points = awkward_input(rng, draw(st.sampled_from(SHAPES)), n, d)
    summary = awkward_summary(rng, draw(st.sampled_from(SUMMARIES)), points, n // 5 + 1)
    scene = Scene(Problem(points, k, float(z)), summary)
    return scene, *(cb.Points(cloud.axes.T, cloud.weights) for cloud in (scene.input, scene.summary)), rng


def boxes_and_moves(scene, points, rng, count=12, moves=40):
    """Boxes of many sizes near the points, and moves within each, most of them to a corner."""
    shape = (count, scene.problem.k, points.d)
    spread = np.median(np.abs(points.coords - np.median(points.coords, axis=0))) + 1e-6
    centres = points.coords[rng.integers(points.n, size=shape[:2])]
    centres = centres + spread * rng.standard_normal(shape) * rng.choice([0, 0.1, 1, 10], (count, 1, 1))
    halves = spread * 10 ** rng.uniform(-3, 0.7, (count, 1, 1)) * rng.choice([0.01, 1, 1], shape)
    steps = np.clip(3 * rng.standard_normal((moves, *shape)), -1, 1) * rng.choice([0, 0.5, 1, 1, 1], (moves, 1, 1, 1))
    # On a common grid a centre plus its move is exact, so the reference prices just the query that the polynomial does.
    grid = 2.0 ** (np.frexp(np.abs(centres).max() + 2 * halves.max())[1] - 52)
    centres, steps = (np.trunc(values / grid) * grid for values in (centres, steps * halves))
    steps[:, :, 1:] += steps[:, :, :1]
    return centres, halves, steps


def any_frontier(tree, rng, chance, node=0):
    """One in which each node is opened with this chance."""
    if not len(tree.spans):
        return []
    if rng.random() >= chance:
        return [len(tree.sources) - len(tree.spans) + node]
    if child := tree.spans[node, CHILD]:
        return any_frontier(tree, rng, chance, child) + any_frontier(tree, rng, chance, child + 1)
    return list(range(tree.spans[node, START], tree.spans[node, STOP]))


def monomials_at(factors, steps):
    monomials = [np.ones(steps.shape[:-1])]
    for earlier, axis in factors[1:]:
        monomials.append(monomials[earlier] * steps[..., axis])
    return np.stack(monomials, axis=-1)


@thorough
@given(scenes(), st.sampled_from([0, 0.7, 1]))
def test_the_polynomials_and_their_slack_enclose_the_costs_from_any_frontiers(drawn, chance):
    scene, points, summary, rng = drawn
    centres, halves, steps = boxes_and_moves(scene, points, rng)
    bounder = Bounder(scene)
    lists = [any_frontier(tree, rng, chance) for _ in centres for tree in bounder.forest]
    frontiers = Frontiers(np.concatenate(lists).astype(np.int64), np.cumsum([0, *map(len, lists)]))
    enclosed = bounder.enclosed(enclose(bounder.forest, bounder.tables, bounder.rule, centres, halves, frontiers))
    for each, polynomials, slack in ((points, *enclosed[:2]), (summary, *enclosed[2:])):
        model = (monomials_at(bounder.tables.factors, steps) * polynomials).sum(axis=(2, 3))
        true = np.array([costs(each, centres + step, scene.problem.z) for step in steps])
        assert (model - slack[:, UNDER] <= true).all() and (true <= model + slack[:, OVER]).all()


def test_a_frontier_that_drops_repeats_or_invents_a_source_is_refused():
    rng = np.random.default_rng(0)
    tree = grow(rng.standard_normal((2, 60)), np.ones(60), 2, 8, math.inf)
    for _ in range(20):
        frontier = np.array(any_frontier(tree, rng, 0.8))
        require_frontier(tree, frontier)
        at, stray = rng.integers(len(frontier)), rng.choice([-1, 60, len(tree.sources)])
        for wrong in (np.delete(frontier, at), np.insert(frontier, at, frontier[at]), np.insert(frontier, at, stray)):
            with pytest.raises(AssertionError, match="each point once"):
                require_frontier(tree, wrong)


@pytest.mark.parametrize(("z", "order"), [(1, 1), (1, 5), (1, 8), (1.5, 3), (3, 6), (7, 3), (32, 2)])
def test_the_remainder_is_bounded_closely(z, order):
    rng, factors = np.random.default_rng(0), remainder(z, order).factors
    t, turn = rng.uniform(0.2, RATIO, (300, 1)), np.exp(1j * rng.uniform(0, np.pi, 300))
    kept = sum(
        binom(z / 2, a) * binom(z / 2, n - a) * (t**n * (turn ** (n - 2 * a)).real)
        for n in range(order + 1)
        for a in range(n + 1)
    )
    shares = np.abs(np.abs(1 + t * turn) ** z - kept) / t ** (order + 1) / factors[(t * STEPS / RATIO).astype(int)]
    assert 0.9 < shares.max() <= 1


@pytest.mark.parametrize(("d", "order"), [(1, 8), (2, 6), (3, 5), (5, 2)])
def test_control_values_average_to_the_monomials(d, order):
    step, degrees = np.random.default_rng(0).uniform(-1, 1, d), np.arange(order + 1)
    shares = np.ones(1)
    for x in (1 + step) / 2:
        shares = np.kron(shares, binom(order, degrees) * x**degrees * (1 - x) ** (order - degrees))
    assert control_table(d, order) @ shares == pytest.approx(monomials_at(series(d, 1.0, order).factors, step))


@thorough
@given(scenes(), st.sampled_from([0, 0.01, 1]))
def test_no_query_in_a_box_beats_its_bound(drawn, level):
    scene, points, summary, rng = drawn
    centres, halves, steps = boxes_and_moves(scene, points, rng)
    uppers, hints = judge(Bounder(scene), centres, halves, np.zeros(len(centres)), level)
    with np.errstate(all="ignore"):
        found = np.array([errors(points, summary, centres + step, scene.problem.z) for step in steps])
        assert (found <= uppers).all()
        assert (hints[:, LOWER] <= errors(points, summary, centres, scene.problem.z)).all()


@thorough
@given(scenes((2,), (2,), (1, 2)), st.sampled_from([0, 0.7, 1]))
def test_the_corners_of_a_box_enclose_the_cost(drawn, chance):
    scene, points, _, rng = drawn
    tree, sums = Bounder(scene).forest[0], corners.blank_sums()
    for centre, half in zip(*boxes_and_moves(scene, points, rng, count=6)[:2], strict=True):
        cuts = rng.integers(1, 4, 2)
        edges = centre[..., None] + half[..., None] * (2 * np.arange(corners.MOST + 1) / cuts[:, None, None] - 1)
        magnitude = corners.enclose_block(
            tree, scene.problem.z, edges, cuts, np.array(any_frontier(tree, rng, chance)), sums
        )
        for _ in range(12):
            cell = rng.integers(cuts[:, None], size=(2, 2))  # For each centre, its column and row.
            low, high = (np.take_along_axis(edges, cell[..., None] + end, 2)[..., 0] for end in (0, 1))
            x, y = shares = np.clip(rng.uniform(-0.3, 1.3, (2, 2)), 0, 1).T
            mix = np.array([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y]).T
            at = [(cell[j, 1] + [0, 0, 1, 1]) * (cuts[j] + 1) + cell[j, 0] + [0, 1, 0, 1] for j in (0, 1)]
            true = costs(points, (low + shares.T * (high - low))[None], scene.problem.z)[0]
            assert mix[0] @ sums.low[np.ix_(*at)] @ mix[1] - scene.fuzz * magnitude <= true
            assert true <= sums.high[tuple(cell[:, 1] * cuts + cell[:, 0])] @ mix.ravel() + scene.fuzz * magnitude


@thorough
@given(scenes((2,), (2,), (1, 2)))
def test_a_cut_box_is_covered_by_parts_that_no_query_beats(drawn):
    scene, points, summary, rng = drawn
    search = PairSearch(scene, Budget(), ThreadPoolExecutor(1), 1)
    search.lower, search.improve = 1e-9, lambda *_: None
    for centre, half in zip(*boxes_and_moves(scene, points, rng, count=4)[:2], strict=True):
        hints = np.zeros((1, HINTS))
        hints[0, [SIDE, TOLERANCE]] = rng.integers(1, 4, 2) @ [PLAN, 1], rng.choice([0, 1e-2])
        search.start()
        search.cover.retired = 0.0
        parts = search.refined(Boxes(centre[None], half[None], np.array([np.inf]), hints))
        queries = centre + half * np.clip(rng.uniform(-1.3, 1.3, (40, 2, 2)), -1, 1)
        radii = np.linalg.norm(queries - scene.origin, axis=2)
        # A query may be left to another box only if its centres are out of order, or if centre 1 serves nothing.
        spans = np.linalg.norm(np.vstack([points.coords, summary.coords]) - queries[:, :, None], axis=3)
        queries = queries[(radii[:, 0] <= radii[:, 1]) & (spans[:, 1] <= spans[:, 0]).any(axis=1)]
        inside = (np.abs(queries[:, None] - parts.centres) <= parts.halves).all(axis=(2, 3))
        uppers = np.where(inside, parts.uppers, 0).max(axis=1, initial=search.cover.retired)
        with np.errstate(all="ignore"):
            assert (errors(points, summary, queries, scene.problem.z) <= uppers).all()


def test_a_negative_point_peaks_inside_a_box_of_two_centres():
    points = cb.Points([[-1, 0], [1, 0], [30, 0]])
    summary = cb.Points([*points.coords, [0, 0]], [3, 3, 1, -2])
    scene = Scene(Problem(points, 2, 1.0), summary)
    search = PairSearch(scene, Budget(), ThreadPoolExecutor(1), 1)
    search.lower, query, hints = 1e-9, np.array([[[0.0, 0], [30, 0]]]), np.zeros((1, HINTS))
    hints[0, SIDE] = PLAN + 1
    search.start()
    search.cover.retired = 0.0
    halves = scene.frame.inward(np.array([[[0.1, 0.1], [1e-6, 1e-6]]]))
    parts = search.refined(Boxes(scene.frame.inward(query), halves, np.array([np.inf]), hints))
    assert errors(points, summary, query, 1)[0] == 2 <= parts.uppers.max()


@given(scenes(), st.booleans())
def test_no_distant_query_beats_the_far_field(drawn, paired):
    scene, points, summary, rng = drawn
    far = FarField(scene, paired)
    headings = rng.standard_normal((200, scene.problem.k, points.d))
    distances = far.spread * 10 ** rng.uniform(0, 4, 200)
    queries = scene.origin + headings / np.linalg.norm(headings, axis=2, keepdims=True) * distances[:, None, None]
    found = errors(points, summary, queries, scene.problem.z)
    assert (found <= far.beyond(distances)).all()
    near = points.coords[rng.integers(points.n, size=headings.shape[:2])] + far.spread * headings / 10
    assert max(found.max(), errors(points, summary, near, scene.problem.z).max()) <= far.anywhere()


@pytest.mark.parametrize("z", [1, 2, 5])
def test_the_far_field_is_tight_on_a_shifted_copy(z):
    points, summary = cb.Points([[0, 1e-3], [0, -1e-3]]), cb.Points([[0.5, 1e-3], [0.5, -1e-3]])
    scene = Scene(Problem(points, 1, z), summary)
    error = errors(points, summary, np.array([[[-10.0, 0]]]), z)[0]
    assert error <= FarField(scene, True).beyond(scene.frame.inward(np.array([10.0, 0]))[0]) < 1.15 * error
