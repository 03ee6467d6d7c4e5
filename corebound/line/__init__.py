"""Points on the line, sorted once, with sums that price any run or query in logarithmic time."""
