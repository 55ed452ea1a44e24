"""Maths that several engines share."""
