"""Methods that alternate a gradient step with a proximal map or a projection."""
