"""Serves one session of a Gymnasium environment to Knurl, by docs/protocol.md. Internal: only Knurl runs it."""
