"""Stand-ins for the parts of AWorld that tools use, and the program that runs the tools."""
