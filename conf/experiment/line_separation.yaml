# @package _global_
title: Two centres on the line need 1/ε points
about: >-
  The instance of Theorem 2.10 of Huang, Huang, Huang and Wu grows as ε shrinks. On it every coreset for k=2
  has about 1/ε points, while for k=1 about ε^-1/2 are enough on the hardest known input.
  The second plot holds ε fixed and sets k/2 copies of the instance side by side.

instance: geometric_intervals
along: instance.intervals
instance.intervals: [8, 16, 32, 64, 128, 256]
eps: ${div:0.08,${instance.intervals}}
plot: separation
panel: ε = 0.08 / intervals
guides: {ε^-1: 1, ε^-1/2: 0.5}

curves:
  - construction: buckets
    k: 2
    label: k=2, buckets
  - construction: size_lower_bound
    k: 2
    predicted: 1
    label: k=2, lower bound on any coreset
  - construction: minimum_link
    adversary: lp
    label: k=1, minimum_link
  - construction: minimum_link
    adversary: lp
    instance: student_quantiles
    along: eps
    eps: [0.01, 0.005, 0.0025, 0.00125, 0.000625, 0.0003125]
    label: k=1, minimum_link on Student's t
  - construction: buckets
    instance.intervals: 8
    instance.copies: ${div:${k},2}
    along: k
    k: [2, 4, 8, 16]
    x: k
    predicted: 1
    plot: growth_in_k
    panel: ε = 0.01
    guides: {k: 1}
