"""What Stable-Baselines3 has in `stable_baselines3.common`, under the same names."""
