"""vPDQ and Chromaprint on the same queries as cbcd. Neither is a dependency of the product."""
