"""Methods that factor a matrix, and so are hardly slowed by bad conditioning."""
