"""What is known about rows besides their features, and the rules by which hohkit reads and guesses it."""
