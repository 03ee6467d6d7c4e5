"""Clustering solvers and bounds on the optimum, for constructions and adversaries alike."""
