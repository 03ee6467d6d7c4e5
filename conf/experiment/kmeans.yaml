# @package _global_
title: k-means coresets, as the field compares them
about: >-
  corebound's default, `auto`, beside the baselines of Schwiegelshohn and Sheikh-Omar (ESA 2022). Every error is the
  worst that a search found, so the true one is no smaller. The adversaries `sampled` and `planted` are the evaluations
  that papers use, and are here to show how much of it they find.

instance: [letter, optdigits, one_hot_blocks]
instance.k: ${k}
construction: [auto, uniform, lightweight, sensitivity_published, group_sampling, streamkm, bico, ray_maker]
adversary: [gradient, sampled, planted]
adversary.effort: 0.3
adversary.queries: 100
k: 10
z: 2
size: [500, 1000, 2000]
seed: [0, 1, 2]
x: size
fit: false

curves:
  - {y: eps, plot: error}
  - {y: solution_ratio, plot: solution}
