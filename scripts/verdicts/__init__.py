"""The calls that try_verdicts.py makes, family by family."""
