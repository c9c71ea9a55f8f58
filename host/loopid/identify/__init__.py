"""From a record to a model that can be trusted, or the reason that it cannot."""
