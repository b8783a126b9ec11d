"""The local detector: upright SIFT, multi-codebook IVFADC and RANSAC (Uchida et al., section 3)."""
