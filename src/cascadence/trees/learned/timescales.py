"""The rates, per second, at which the learned model lets an event's pull fade."""

import numpy as np

# From 20 seconds to years, so that their mixtures can follow any decay.
RATES = 1 / np.array([20, 120, 600, 3600, 21_600, 129_600, 1e6, 1e8])
EACH_RATE = np.arange(len(RATES))
