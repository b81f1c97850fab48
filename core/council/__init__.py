"""Councils: several personas working through one question in fixed roles.

A gateway that holds no council loads only `tables`, `runs` and `reports`.
"""
