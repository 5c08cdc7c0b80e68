"""TaskWeaver's plugins: each is a YAML file that describes a function, and a Python file that holds it."""
