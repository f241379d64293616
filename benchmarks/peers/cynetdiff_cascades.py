"""CyNetDiff's independent cascades, on the same graph and rates as ours."""

from array import array

import numpy as np


def cynetdiff_model(network, rates, seed=0):
    """Its compiled model, in which each edge has the rate of the followed account."""
    from cynetdiff.models import IndependentCascadeModel

    chances = np.repeat(rates, np.diff(network.starts)).astype(np.float32)
    return IndependentCascadeModel(
        array("I", network.starts[:-1].astype(np.uint32).tobytes()),
        array("I", network.followers.tobytes()),
        activation_probs=array("f", chances.tobytes()),
        rng=seed,
    )


def cynetdiff_mean_size(model, seeds, runs):
    """Its fastest way: all runs in compiled code, giving only the mean."""
    return model.compute_marginal_gains(seeds, [], runs)[0]


def cynetdiff_sizes(model, seeds, runs):
    model.set_seeds(seeds)
    sizes = []
    for _ in range(runs):
        model.reset_model()
        model.advance_until_completion()
        sizes.append(model.get_num_activated_nodes())
    return np.array(sizes)
