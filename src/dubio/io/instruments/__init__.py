"""Spectrometers' own files."""
