# @package _global_
title: Two centres on the line need 1/ε points
about: >-
  The instance of Theorem 2.10 of Huang, Huang, Huang and Wu grows as ε shrinks. On it every coreset for k=2 with
  non-negative weights has about 1/ε points, while for k=1 about ε^-1/2 are enough on the hardest known input.
  The second plot holds ε fixed and sets k/2 copies of the instance side by side.

instance: geometric_intervals
along: instance.intervals
instance.intervals: [8, 16, 32, 64, 128]
eps: ${div:0.08,${instance.intervals}}
plot: separation
panel: k=2 against k=1
guides: {ε^-1: 1, ε^-1/2: 0.5}

curves:
  - construction: buckets
    k: 2
  - construction: size_lower_bound
    k: 2
    predicted: 1
  - construction: minimum_link
    adversary: lp
  - construction: minimum_link
    adversary: lp
    instance: student_quantiles
    along: eps
    eps: [0.01, 0.005, 0.0025, 0.00125, 0.000625]
  - construction: buckets
    instance.intervals: 8
    instance.copies: ${div:${k},2}
    along: k
    k: [2, 4, 8, 16, 32]
    x: k
    predicted: 1
    plot: growth_in_k
    panel: ε = 0.01
    guides: {k: 1}
