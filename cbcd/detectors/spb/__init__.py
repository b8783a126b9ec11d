"""The boosted binary fingerprint of Lee, Yoo and Kalker (2009): the fast modality."""
