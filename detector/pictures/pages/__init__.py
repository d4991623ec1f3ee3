"""What all web pages share: `rendering` a template, the `charts`, and the `wording`."""
