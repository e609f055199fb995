"""What a plugin is, how it is found, and what identifies its code."""
