"""Quicker ways to compute what `model/` and `loss.py` define. Tests hold each to its plain form."""
