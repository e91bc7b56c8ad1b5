"""The numerics that samplers, likelihoods and scorers share. Nothing else in the core imports them.

All of it works in the space where the prior is a unit normal. `importance.importance_fit` is the way in.
"""
