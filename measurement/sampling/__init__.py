"""From a PyMC model to checked posterior draws."""
