# @package _global_
title: The three laws
about: ε^-1/2 for one centre on the line, 1/ε for two, and √d/ε in d dimensions.
parts: [line_median, line_separation, dimension]
