import numpy as np
import pytest
from recall import Cue

import knurl


def test_it_learns_to_remember_and_its_caller_carries_the_state():
    kwargs = {"lstm_hidden_size": 12, "net_arch": []}
    env = knurl.make_vec_env(Cue, n_envs=4)
    model = knurl.RecurrentPPO("MlpLstmPolicy", env, 0.01, n_steps=16, policy_kwargs=kwargs, seed=0).learn(6000)
    model.save("cue")
    loaded = knurl.RecurrentPPO.load("cue")
    assert (loaded.n_steps, loaded.batch_size) == (16, 128)
    assert knurl.evaluate_policy(loaded, env, 40)[0] == 1

    def answers(starts):
        state, masks = None, np.array([[1, 1, 0]] * 2)
        for seen, start in zip(([[-1], [1]], [[0], [0]], [[0], [0]]), starts, strict=True):
            action, state = loaded.predict(np.array(seen, "f4"), state, np.full(2, start), True, masks)
        return list(action[0])

    assert answers([True, False, False]) == [0, 1]
    assert len(set(answers([True, True, False]))) == 1
    with pytest.raises(ValueError, match="state"):
        loaded.predict(np.zeros(1, "f4"), np.zeros((1, 3)), action_masks=[1, 1, 0])
