"""The estimators: scikit-learn's conventions over a fit and a core model."""
