# @package _global_
defaults: [dimension, _self_]
instance.n: 8192
size: [32, 64, 128, 256, 512, 1024]
seed: [0, 1, 2, 3]
time_limit: 300

curves:
  - &halved
    instance: sphere
    instance.d: [16, 32, 64, 128, 256, 512, 1024]
    construction: discrepancy
    size: ${div:${instance.n},2}
    along: instance.d
    x: d
    y: size*eps
    predicted: 0.5
    plot: root_d
    panel: Half of the points
    label: unit vectors, discrepancy
    guides: {√d: 0.5}
    claim: "One centre in d dimensions, √d/ε points: the factor √d"
    theorem: >-
      Theorem 3.2 of Huang, Huang, Huang and Wu: for k=1, halving by discrepancy reaches ε with about √d/ε points, so
      size × ε grows no faster than √d. No half of the d basis vectors does better.
    caption: Halves of random unit vectors, and of the basis vectors.
  - <<: *halved
    instance: basis_vectors
    size: ${div:${instance.d},2}
    seed: 0
    bound: lower
    claim: null
    label: basis vectors

  - instance.d: [2, 3]
    construction: [discrepancy, sensitivity, uniform]
  - instance.d: [8, 32]
    construction: discrepancy
    claim: "One centre in d dimensions, √d/ε points: the factor 1/ε"
    theorem: >-
      The same theorem, in ε. It improves on sampling's ε^-2 only from d points on, so it is judged on d = 8 and 32, where
      every size is at least d. The panels for d = 128 and 1,024 have smaller summaries too.
  - instance.d: [128, 1024]
    construction: discrepancy
  - instance.d: [8, 32, 128, 1024]
    construction: [sensitivity, uniform, lifted]
