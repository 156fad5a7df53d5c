"""Settings, one module per section of `measurement.yaml`. Each default lives here, once."""
