"""What users hold, turned into what the core reads. Imports neither scikit-learn nor SciPy.

Start at `sources`, which has the entry points, and `rows`, which has the interface.
"""
