"""How a selection agrees with an expert's."""
