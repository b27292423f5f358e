"""Teaching a finished model a user's own data, without a recipe. What it knew stays as it was."""
