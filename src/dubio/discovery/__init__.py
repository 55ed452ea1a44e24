"""The default search of a batch for classes that training never showed."""
