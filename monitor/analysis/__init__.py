"""Labels joined to predictions, cut into windows and slices, and measured."""
