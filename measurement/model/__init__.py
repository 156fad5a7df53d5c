"""The one statistical model that structural fits and marketing mix models share."""
