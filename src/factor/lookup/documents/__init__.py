"""This package converts files to text, and splits it into paragraphs and tables with locations."""
