"""The connected ordering, and its cuts."""
