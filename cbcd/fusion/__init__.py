"""From candidates to copies: normalise, vote, verify, localise, calibrate."""
