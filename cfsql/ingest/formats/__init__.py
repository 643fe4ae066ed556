"""Every kind of source, as tables of raw cells."""
