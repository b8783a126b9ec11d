"""Audio feature based detection (Uchida et al., section 4), and verification of sound."""
