# @package _global_
defaults: [subspaces, _self_]
k: [2, 8, 32]
instance.d: [32, 128, 512]
seed: [0, 1, 2, 3]
size: [6, 12, 24, 48, 96, 192, 384, 768, 1536, 3072, 6144]
