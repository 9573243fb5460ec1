"""What runs changed, and taking it back."""
