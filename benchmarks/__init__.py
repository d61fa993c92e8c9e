"""dafast beside scikit-learn and hand-tuned NumPy. Start with ``python -m benchmarks --help``."""
