"""The global detector: bigrams of dense SIFT words (Uchida et al., section 2)."""
