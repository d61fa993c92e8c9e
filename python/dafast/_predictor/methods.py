"""The methods of a core model, as its `apply` numbers them."""

TRANSFORM, PREDICT, PREDICT_PROBA, PREDICT_LOG_PROBA, DECISION_FUNCTION = range(5)
