"""A model without scikit-learn. Imports neither it nor SciPy."""
