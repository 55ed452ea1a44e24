"""The scikit-learn classes and their results: validate, delegate, publish."""
