"""Layers in and out: reading, destinations and styles. Runs in QGIS."""
