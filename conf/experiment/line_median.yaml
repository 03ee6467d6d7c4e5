# @package _global_
title: 1-median on the line
about: >-
  On the line, the smallest coreset for one median has about ε^-1/2 points (Theorem 2.1 of Huang, Huang, Huang and Wu),
  where uniform sampling needs ε^-2. No coreset lies below the lower bound on size.

instance: [student_quantiles, gaussian, uniform, exponential, lognormal, cities]
instance.n: 1000000
adversary: lp
fallback: auto
eps: [1e-1, 3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5]
guides: {ε^-1/2: 0.5}

curves:
  - construction: uniform
    size: [16, 64, 256, 1024, 4096, 16384]
    seed: [0, 1, 2, 3, 4]
  - construction: [buckets, adaptive_buckets, minimum_link]
  - construction: size_lower_bound
    predicted: 0.5
