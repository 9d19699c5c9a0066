"""Reuse the slow, pure steps of a cycle forecast, which hundreds of tests would repeat on the same record.

A result is reused only for arguments with exactly the same content, so a test that changes its data gets a new one.
"""

import copy

import joblib
import pytest

from heliaster.core.parallel import cluster_client
from heliaster.cycle import uncertainty
from heliaster.cycle.futures import next_days
from heliaster.cycle.methods.blend import Blend


@pytest.fixture(scope="session", autouse=True)
def reused_steps():
    results = {}
    past_errors, distributions = uncertainty._past_errors, next_days.distributions

    def once(compute, content):
        key = joblib.hash(content, "sha1")
        if key not in results:
            results[key] = compute()
        return copy.deepcopy(results[key])

    def reused_past_errors(forecaster, record):
        # A test's own method may count its calls, and a test of a cluster must really use the cluster.
        if type(forecaster) is not Blend or cluster_client.get() is not None:
            return past_errors(forecaster, record)
        content = forecaster.get_params(), record.monthly.to_numpy(), record.smoothed.to_numpy()
        return once(lambda: past_errors(forecaster, record), content)

    def reused_distributions(days, origins):
        if len(origins) > 1:  # A hindcast is seldom repeated, and is large.
            return distributions(days, origins)
        content = days.index.to_numpy(), list(days), days.to_numpy(), origins
        return once(lambda: list(distributions(days, origins)), content)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(uncertainty, "_past_errors", reused_past_errors)
        patch.setattr(next_days, "distributions", reused_distributions)
        yield
