"""Evaluate methods, reproduce the papers' tables, and report on both."""
