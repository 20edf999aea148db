"""What sb3-contrib has in `sb3_contrib.common.maskable`, under the same names."""
