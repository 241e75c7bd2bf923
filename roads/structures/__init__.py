"""Divided roads, roundabouts, ramps and interchanges."""
