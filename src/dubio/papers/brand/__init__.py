"""BRAND, by Denti, Cappozzo and Greselin."""
