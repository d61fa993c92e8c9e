"""Cross-validation and searches."""
