"""Reports on core models and on predictions. Nothing here knows an estimator."""
