"""The functions behind the routes, a module for each topic. routes.py lists them."""
