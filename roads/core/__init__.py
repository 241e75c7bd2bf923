"""Arrays, graph walks, the projection and field values."""
