"""This package reproduces the paper's experiments: it trains models, and runs studies on them.

The paper is *On Compositional Generalization in Language Models*.
"""
