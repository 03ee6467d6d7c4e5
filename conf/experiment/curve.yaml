# @package _global_
title: Size against error
about: Whatever the command line sets, and nothing else.
