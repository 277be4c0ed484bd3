"""This package parses a model's worksheet, looks up its numbers, and computes the answer.

A worksheet is a reply made of `name = ...` lines, each with a number, a formula or a SQL query.
"""
