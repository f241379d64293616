"""Parent models, and what follows from the trees that they give."""
