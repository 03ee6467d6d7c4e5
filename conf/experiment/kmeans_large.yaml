# @package _global_
defaults: [kmeans, _self_]
instance.blocks: 6
adversary.effort: 1
size: [500, 1000, 2000, 5000]
seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
time_limit: 600
