# @package _global_
title: Every construction against every adversary
about: >-
  Constructions are ranked at equal size by the tightest interval that any adversary gave. Each adversary's witness is
  set against the worst one found for the same summary.

instance: cities_plane
construction: all
adversary: all
size: [16, 64, 256]
time_limit: 2
