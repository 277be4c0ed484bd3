"""Turns files into text, and text into paragraphs and tables that know their place."""
