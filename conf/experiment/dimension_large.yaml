# @package _global_
defaults: [dimension, _self_]
instance.n: 32768
size: [32, 64, 128, 256, 512, 1024, 2048]
seed: [0, 1, 2, 3, 4, 5, 6, 7]
