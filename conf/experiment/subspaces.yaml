# @package _global_
title: The error that the kd instances force
about: >-
  Theorem 3.3 of Huang, Huang, Huang and Wu needs about kd points once ε is below 1/√d. Each curve is the error that the
  paper's queries force on a construction's summary, which is a lower bound on its ε. Four times the k moves a curve to
  four times the size. The first plot has the instance for subsets, of kd points, and the second the one for arbitrary
  points, of kd/4. A curve ends where the summary becomes the whole input.

adversary: subspace
k: [2, 8]
z: [1, 2, 4]
instance.k: ${k}
instance.d: [32, 128]
size: [6, 12, 24, 48, 96, 192, 384, 768]
seed: [0, 1]
x: size
y: eps
fit: false
panel: ${construction.name}, z = ${z}
label: k = ${k}, d = ${instance.d}

curves:
  - instance: kd_subsets
    construction: [sensitivity, uniform]
    plot: subsets
  - instance: kd_points
    construction: [centroids, sensitivity]
    plot: arbitrary_points
