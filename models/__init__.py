"""Graph networks: their layers, training, devices and file. Needs neither QGIS nor shapely."""
