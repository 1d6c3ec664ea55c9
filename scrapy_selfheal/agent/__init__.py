"""This package lets a model propose repairs. The SDK is imported only when the model gets a turn."""
