"""LangChain chat models, and the messages and options that they are given."""
