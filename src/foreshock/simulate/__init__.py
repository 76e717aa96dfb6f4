"""Systems with a known answer."""
