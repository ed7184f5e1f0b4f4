"""Tables as values: the numbers and dates in a workbook, a CSV file or a Markdown table."""
