# @package _global_
defaults: [kmeans, _self_]
about: >-
  Our default beside the usual baselines at k=10, on two real sets and on the million points of the hard instance of
  Schwiegelshohn and Sheikh-Omar (ESA 2022), at their sizes and with their ten repeats. Every error is the worst that a
  search found. The adversaries `sampled` and `planted` are the evaluations that papers use.
instance.blocks: 6
adversary.effort: 1
size: [500, 1000, 2000, 5000]
seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
time_limit: 600
