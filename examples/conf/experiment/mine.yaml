# @package _global_
title: Stratified sampling against the built-in constructions

instance: [mine.two_towns, cities]
construction: [mine.stratified, uniform, minimum_link]
adversary: [scan, {name: mine.Guesses, tries: 10}]
size: [16, 64, 256]
seed: [0, 1, 2]
