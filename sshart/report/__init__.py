"""Results as text, JSON, SARIF, JUnit, HTML and SVG. Nothing here prints."""
