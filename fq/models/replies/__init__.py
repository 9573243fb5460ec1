"""From the chunks of any chat model to a reply that is safe to act on."""
