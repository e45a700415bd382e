"""Code that every app uses: hooks, paths, settings parsers, encryption and formatting."""
