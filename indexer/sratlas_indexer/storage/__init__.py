"""An atlas on disk."""
