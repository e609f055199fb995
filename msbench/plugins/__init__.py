"""What a plugin is, how it is declared, and how it is found."""
