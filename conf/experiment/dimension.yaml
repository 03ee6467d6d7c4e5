# @package _global_
title: About √d/ε points are enough for one centre
about: >-
  Halving by the Gram-Schmidt walk reaches ε with about √d/ε points (Theorem 3.2 of Huang, Huang, Huang and Wu), where
  sampling needs ε^-2. In low dimension it does better, towards the ε^-d/(d+1) of Afshani and Schwiegelshohn. With fewer
  points than dimensions it has little advantage. The second plot halves random unit vectors, and the basis vectors, of
  which no half does much better. There, and above d=3, each ε is only what a search found.

instance: gaussian
instance.n: 4096
construction: [discrepancy, sensitivity, uniform]
adversary: gradient
size: [32, 64, 128, 256, 512]
seed: [0, 1, 2, 3]
gap: 0.05
panel: Gaussian, d = ${instance.d}
guides: {ε^-1: 1, ε^-2: 2}

curves:
  - instance.d: 2
    adversary: auto
    guides: {ε^-2/3: 0.6667, ε^-2: 2}
  - instance.d: 3
    adversary: auto
    guides: {ε^-3/4: 0.75, ε^-2: 2}
  - instance.d: [8, 32, 128]
  - instance.d: 1024
    seed: [0, 1]

  - &halved
    instance: sphere
    instance.n: 1024
    instance.d: [64, 128, 256, 512, 1024]
    construction: discrepancy
    size: 512
    along: instance.d
    x: d
    y: size*eps
    predicted: 0.5
    plot: root_d
    panel: Half of the points
    label: unit vectors, discrepancy
    guides: {√d: 0.5}
  - <<: *halved
    instance.d: [2, 4, 8, 16, 32, 64]
    fit: false
    label: unit vectors, discrepancy, low d
  - <<: *halved
    instance.d: [2, 8, 32, 128, 1024]
    construction: [sensitivity, uniform]
    predicted: 0
    label: unit vectors, ${construction.name}
  - <<: *halved
    instance: basis_vectors
    instance.d: [4, 16, 64, 256, 1024]
    size: ${div:${instance.d},2}
    adversary: subspace
    seed: 0
    label: basis vectors, the lower side
