"""Reading the events of each protocol into LangChain chunks."""
