"""The parts of the proof over boxes, each against direct evaluation."""

import numpy as np
import pytest
from awkward import SHAPES, SUMMARIES, awkward_input, awkward_summary, costs, errors
from hypothesis import given, settings
from hypothesis import strategies as st

import corebound as cb
from corebound.adversaries._space import FarField, Scene
from corebound.adversaries.branch_and_bound.bounds import LOWER, UPPER, Bounder
from corebound.adversaries.branch_and_bound.enclosure import MAGNITUDE, OVER, UNDER, enclose
from corebound.problem import Problem

powers = st.sampled_from([1, 1, 1, 1.5, 2, 3, 4])
thorough = settings(max_examples=3 * settings().max_examples)


@st.composite
def scenes(draw):
    """A scene, its two sets in its own units, and a generator."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d, k = draw(st.sampled_from([7, 60])), draw(st.integers(1, 3)), draw(st.integers(1, 3))
    points = awkward_input(rng, draw(st.sampled_from(SHAPES)), n, d)
    summary = awkward_summary(rng, draw(st.sampled_from(SUMMARIES)), points, n // 5 + 1)
    scene = Scene(Problem(points, k, float(draw(powers))), summary)
    return scene, *(cb.Points(cloud.axes.T, cloud.weights) for cloud in (scene.input, scene.summary)), rng


def boxes_and_moves(scene, points, rng, count=12, moves=40):
    """Boxes of many sizes near the points, and moves within each, most of them to a corner."""
    shape = (count, scene.problem.k, points.d)
    spread = np.median(np.abs(points.coords - np.median(points.coords, axis=0))) + 1e-6
    centres = points.coords[rng.integers(points.n, size=shape[:2])]
    centres = centres + spread * rng.standard_normal(shape) * rng.choice([0, 0.1, 1, 10], (count, 1, 1))
    halves = spread * 10 ** rng.uniform(-3, 0.7, (count, 1, 1)) * rng.choice([0.01, 1, 1], shape)
    steps = np.clip(3 * rng.standard_normal((moves, *shape)), -1, 1) * rng.choice([0, 0.5, 1, 1, 1], (moves, 1, 1, 1))
    steps = steps.astype(np.longdouble) * halves
    steps[:, :, 1:] += steps[:, :, :1]
    return centres, halves, steps


@thorough
@given(scenes(), st.sampled_from([0, 1e-3, np.inf]))
def test_the_polynomial_and_its_slack_enclose_the_cost(drawn, tolerance):
    scene, points, _, rng = drawn
    centres, halves, steps = boxes_and_moves(scene, points, rng)
    bounder, tolerances = Bounder(scene), np.full(len(centres), tolerance, float)
    polynomials, slack, _ = enclose(bounder.tree, bounder.tables, bounder.rule, centres, halves, tolerances, 0.0)
    monomials = [np.ones(steps.shape[:3], np.longdouble)]
    for earlier, axis in bounder.tables.factors[1:]:
        monomials.append(monomials[earlier] * steps[..., axis])
    model = (np.stack(monomials, axis=-1) * polynomials).sum(axis=(2, 3))
    true = np.array([costs(points, centres + step, scene.problem.z) for step in steps])
    noise = bounder.allowance * slack[:, MAGNITUDE]
    assert (model - slack[:, UNDER] - noise <= true).all()
    assert (true <= model + slack[:, OVER] + noise).all()


@thorough
@given(scenes(), st.sampled_from([0, 0.01, 1]))
def test_no_query_in_a_box_beats_its_verdict(drawn, level):
    scene, points, summary, rng = drawn
    centres, halves, steps = boxes_and_moves(scene, points, rng)
    verdicts = Bounder(scene).judge(centres, halves, np.zeros(len(centres)), level)
    with np.errstate(all="ignore"):
        found = np.array([errors(points, summary, centres + step, scene.problem.z) for step in steps])
        assert not (found > verdicts[:, UPPER]).any()
        assert not (verdicts[:, LOWER] > errors(points, summary, centres, scene.problem.z)).any()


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
