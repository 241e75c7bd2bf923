"""Which roads an expert's layer stands for."""
