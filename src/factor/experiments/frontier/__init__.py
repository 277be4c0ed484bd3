"""The greatest depth at which each agent still meets a target."""
