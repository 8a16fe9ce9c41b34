"""Tries the candidates against each other, and gathers the verdicts into incidents."""
