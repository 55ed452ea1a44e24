"""The default audit: held-out evidence under a model of how labels go wrong."""
