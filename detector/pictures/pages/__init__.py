"""What all web pages share: `rendering` a template, and the `charts`."""
