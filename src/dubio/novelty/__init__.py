"""Classifying a batch that may hold classes which training never showed."""
