"""The conformance suite, which `msbench check` runs on a plugin."""
