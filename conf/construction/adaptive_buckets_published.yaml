# Algorithm 1 exactly as published, whose error can reach twice its nominal eps.
name: adaptive_buckets
published: true
