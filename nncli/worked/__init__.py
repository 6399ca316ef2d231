"""Trace → Report: one module for each kind of report. Layer numbering begins here."""
