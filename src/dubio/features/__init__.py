"""From the columns a user has to the matrix the maths needs."""
