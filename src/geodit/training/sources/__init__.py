"""Sources of lessons, one for each kind of entry in a recipe's data."""
