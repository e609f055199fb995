"""The methods of Lu, Monteiro and Yuan (2008) for nuclear-norm regression."""
