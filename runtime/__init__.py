"""Installing, starting and talking to the engine. Runs in QGIS."""
