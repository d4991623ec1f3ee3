"""The pages on how training and adapting went."""
