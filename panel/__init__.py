"""Review roads: the dock in which a selection is checked and corrected on the map."""
