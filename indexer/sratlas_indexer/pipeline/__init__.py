"""What runs a build: its plan, its folder, its shards and their joining."""
