"""From the text of a reply to its claims and its answer. Nothing here gives a verdict."""
