"""Prints one video's vPDQ hashes, a frame each, as JSON. It runs in vPDQ's own environment, without cbcd."""

import json
import sys
import time

import vpdq

if __name__ == "__main__":
    began = time.process_time()
    features = vpdq.computeHash(sys.argv[1], seconds_per_hash=0, thread_count=1)
    frames = [(feature.timestamp, feature.quality, feature.hex) for feature in features]
    json.dump({"frames": frames, "cpu_seconds": time.process_time() - began}, sys.stdout)
