from processes import leaves_no_process  # noqa: F401
