"""Where evidence is read from. A source runs only what the policy approved."""
